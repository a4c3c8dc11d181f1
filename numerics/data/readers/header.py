"""Detection of the start of a table in its sheet, and of its header."""

from collections.abc import Callable

import numpy as np

from numerics.data.cells import MAX_MAGNITUDE, Notation, is_number, is_text, parse_header_points, parse_number
from numerics.data.readers.dates import is_date
from numerics.data.readers.sheets import Row, Sheet, TableRegion, measure_width, sample_rows
from theory.core.arrays import Array
from theory.core.errors import InputError

type RoleLookup = Callable[[str], str | None]

_SAMPLED_CELLS_PER_END = 100


def locate_table(sheet: Sheet, get_role: RoleLookup, *, has_header: bool | None, expects_points: bool) -> TableRegion:
    """Find the header and the first data rows, below any title and any row of units.

    `has_header` is inferred if None. A first row without text is then a header only if `expects_points`.
    """
    rows = sample_rows(sheet.iterate_rows())
    if not rows:
        raise InputError(f"{sheet.source}: the file is empty")
    detector = _HeaderDetector(sheet.source, get_role)
    abridged = [Row(row.number, abridge_cells(row.cells)) for row in rows]
    start = detector.find_start(abridged)
    first, *body = rows[start:]
    notes = [f"Skipped the text above row {first.number}, where the table starts."] if start else []
    if has_header is None:
        has_header = detector.has_header(abridged[start:], expects_points=expects_points)
        if has_header and all(map(is_number, abridged[start].cells)):
            notes.append(f"Row {first.number} is taken as the points; give --no-header if it is a curve.")
    if not has_header:
        return TableRegion(None, [first, *body], notes=tuple(notes))
    while body and body[0].cells == first.cells:
        del body[0]
    if _starts_with_units(body):
        notes.append(f"Skipped row {body.pop(0).number}, which holds no number and is taken as the units.")
    if not body:
        raise InputError(f"{sheet.source}: there are no rows of data below the header in row {first.number}")
    has_row_names = _has_row_names(first, body, get_role)
    header = Row(first.number, ["", *first.cells]) if has_row_names else first
    return TableRegion(header, body, has_row_names, tuple(notes))


def abridge_cells(cells: list[str]) -> list[str]:
    """Return the cells at both ends of a long row, which suffice to classify it."""
    if len(cells) <= 2 * _SAMPLED_CELLS_PER_END:
        return cells
    return cells[:_SAMPLED_CELLS_PER_END] + cells[-_SAMPLED_CELLS_PER_END:]


def is_strictly_monotonic(steps: Array) -> bool:
    """Return whether there are steps, and all have the same non-zero sign."""
    return len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())


def _compute_steps(cells: list[str]) -> Array:
    numbers = (parse_number(cell.replace(",", "."), Notation()) for cell in cells)
    return np.diff([number for number in numbers if number is not None and abs(number) <= MAX_MAGNITUDE])


def _is_regular_grid(cells: list[str]) -> bool:
    """Return whether the numbers after the first cell are equally spaced."""
    steps = _compute_steps(cells[1:_SAMPLED_CELLS_PER_END])
    return len(steps) >= 4 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.02, atol=0)


def _is_sorted_grid(cells: list[str]) -> bool:
    """Return whether the numbers between the first and the last cell are sorted, and too many for chance."""
    steps = _compute_steps(cells[1:-1])
    return len(steps) >= 8 and is_strictly_monotonic(steps)


def _has_affixed_points(cells: list[str]) -> bool:
    """Return whether most cells are sorted names such as X850, X852, X854."""
    points = parse_header_points(dict(enumerate(map(str.strip, cells))), Notation())
    steps = np.diff(list(points.values()))
    return len(steps) >= max(2, len(cells) / 2) and is_strictly_monotonic(steps)


def _starts_with_units(rows: list[Row]) -> bool:
    """Return whether the first row has text above numbers, no number, and no label or id of a later row."""
    if len(rows) < 2 or any(map(is_number, rows[0].cells)):
        return False
    first = abridge_cells(rows[0].cells)
    later_rows = [abridge_cells(row.cells) for row in rows[1:]]
    is_above_numbers = any(is_text(x) and is_number(y) for x, y in zip(first, later_rows[0], strict=False))
    recurs = any(x == y and is_text(x) for cells in later_rows for x, y in zip(first, cells, strict=False))
    return is_above_numbers and not recurs


def _has_row_names(header: Row, body: list[Row], get_role: RoleLookup) -> bool:
    """Return whether each row starts with a unique cell that the header omits."""
    rows = [row.cells for row in body if row.cells != header.cells]
    width = len(header.cells) + 1
    if any(len(cells) != width for cells in rows) or all(measure_width(cells) < width for cells in rows):
        return False
    row_names = [cells[0].strip() for cells in rows]
    if len(set(row_names)) < len(rows) or any(is_number(name) and not name.isdecimal() for name in row_names):
        return False
    if row_names[0] == "1":
        return True
    # If the label or id would be a measurement, it is the last column that has no name.
    has_measurements = any(is_number(cells[1]) and "." in cells[1] for cells in rows)
    return len(rows) > 1 and not (has_measurements and get_role(header.cells[0]) in ("id", "label"))


class _HeaderDetector:
    def __init__(self, source: str, get_role: RoleLookup) -> None:
        self._source = source
        self._get_role = get_role

    def find_start(self, rows: list[Row]) -> int:
        """Return the index of the first row that names known columns or holds data, or of its header."""
        filled_counts = [sum(bool(cell.strip()) for cell in row.cells) for row in rows]
        min_filled_count = min(3, sorted(filled_counts)[len(rows) // 2])
        text_indices: list[int] = []
        for index, (_, cells) in enumerate(rows):
            number_count = sum(map(is_number, cells))
            if not number_count and _has_affixed_points(cells):
                return index
            is_filled = filled_counts[index] >= min_filled_count or self._names_one_curve(rows[index : index + 2])
            role_count = sum(self._get_role(cell) is not None for cell in cells)
            if is_filled and role_count + number_count >= 2:
                if text_indices and number_count and not self.has_header(rows[index:], expects_points=False):
                    return self._select_header(rows, text_indices)
                return index
            # A curve with most of its values missing is recognized by its label, which recurs.
            label_recurs = cells[0].strip() and any(later.cells[0] == cells[0] for later in rows[index + 1 :])
            if number_count >= 2 or (number_count and label_recurs):
                return self._select_header(rows, text_indices) if text_indices else index
            if is_filled:
                text_indices.append(index)
        return text_indices[0] if text_indices else 0

    def _names_one_curve(self, rows: list[Row]) -> bool:
        """Return whether the first row names only t and y, above data that start with a row name."""
        names = [cell for cell in rows[0].cells if cell.strip()]
        is_pair = len(names) == 2 and all(is_text(name) and not is_date(name) for name in names)
        is_above_data = len(rows[-1].cells) == 3 and sum(map(is_number, rows[-1].cells)) >= 2
        return is_pair and is_above_data and any(self._get_role(name) in ("t", "y") for name in names)

    def _select_header(self, rows: list[Row], text_indices: list[int]) -> int:
        """Return the last text row, unless it holds the units of a row that starts with a name of t."""
        if len(text_indices) > 1:
            previous, last = text_indices[-2:]
            first_roles = self._get_role(rows[previous].cells[0]), self._get_role(rows[last].cells[0])
            if first_roles == ("t", None) and _starts_with_units(rows[last:]):
                return previous
        return text_indices[-1]

    def has_header(self, rows: list[Row], *, expects_points: bool) -> bool:
        """Return whether the first row is a header. Raise if it fits a header and a curve alike."""
        first = rows[0].cells[: measure_width(rows[0].cells)]
        later_rows = [row.cells for row in rows[1:] if row.cells != rows[0].cells]
        texts = {column: cell for column, cell in enumerate(first) if is_text(cell)}
        is_sorted = is_strictly_monotonic(_compute_steps(first))
        recurring = [
            text for column, text in texts.items() if any(x[column : column + 1] == [text] for x in later_rows)
        ]
        if recurring:  # a label, or the name of a column in a second header
            if all(map(self._get_role, recurring)) and (is_sorted or len(texts) == len(first)):
                return True
        elif any(map(self._get_role, texts.values())) or 2 * len(texts) > len(first):
            return True
        elif texts or not first[0].strip():
            return is_sorted
        elif expects_points and len(first) > 2:
            if not is_sorted:
                raise self._create_ambiguity_error(rows[0])
            return True
        # The default column names of pandas, 0, 1, 2, ..., would otherwise be a curve of class 0.
        if _is_regular_grid(first) and not any(map(_is_regular_grid, later_rows[:5])):
            raise self._create_ambiguity_error(rows[0])
        if _is_sorted_grid(first) and len(later_rows) >= 5 and not any(map(_is_sorted_grid, later_rows)):
            raise self._create_ambiguity_error(rows[0])
        return False

    def _create_ambiguity_error(self, row: Row) -> InputError:
        return InputError(
            f"{self._source}, row {row.number}: this row may hold the points or a curve; give --header or --no-header"
        )
