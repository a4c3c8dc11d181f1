"""Two protocols for the details that section 4 does not specify. The option `reading` selects one."""

from dataclasses import dataclass

from theory.core.errors import InputError, suggest_name

FACTORS = tuple(step / 5 for step in range(11))
"""The candidates for γ and γ1, where 0 is no smoothing. A choice at random among them has mean 1."""
TRAINING_SIZES = (50, 100)


@dataclass(frozen=True)
class StudyProtocol:
    """The settings of the simulation study that the paper does not state.

    Attributes
    ----------
    name : str
        The value of `reading`.
    dropped_points : int
        In cases (D)–(F), the number of points that are removed at each end of a curve before smoothing.
    min_components, max_components : int
        The range of QDA's p. If `max_components` is None, p goes up to n/10.
    fitted : bool
        Whether these settings were fitted to the published tables.
    """

    name: str
    dropped_points: int
    min_components: int
    max_components: int | None
    fitted: bool

    def get_component_candidates(self, n_train: int) -> range:
        """Return the candidates for QDA's p."""
        return range(self.min_components, (self.max_components or n_train // 10) + 1)


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (StudyProtocol("fitted", 5, 4, None, fitted=True), StudyProtocol("plain", 0, 1, 10, fitted=False))
}


def resolve_protocol(reading: StudyProtocol | str) -> StudyProtocol:
    if isinstance(reading, StudyProtocol):
        return reading
    if reading not in PROTOCOLS:
        raise InputError(f"reading: unknown reading '{reading}'. {suggest_name(reading, PROTOCOLS)}")
    return PROTOCOLS[reading]
