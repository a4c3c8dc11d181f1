"""The names of a table's columns, and the roles and points that these names and the options give."""

from collections.abc import Sequence
from functools import cached_property

from numerics.data import cells
from numerics.data.dataset import Layout
from numerics.data.readers import dates
from numerics.data.readers.header import abridge_cells
from theory.core.errors import InputError, suggest_name


class NamedColumns:
    """The part of `Table` that does not depend on the data rows. Columns are indexed from 0."""

    header: list[str] | None
    """The names, or None if the first row holds data."""
    columns: list[int]
    """The columns that are not blank."""
    notation: cells.Notation

    def __init__(self, source: str, layout: Layout) -> None:
        self.source = source
        self.layout = layout

    @cached_property
    def _option_roles(self) -> dict[str, str]:
        options = {role: getattr(self.layout, role) for role in cells.ROLE_NAMES}
        return {cells.normalize_column_name(x): role for role, x in options.items() if x and cells.is_text(x)}

    def _get_name_role(self, name: str) -> str | None:
        return self._option_roles.get(cells.normalize_column_name(name)) or cells.get_role(name)

    @cached_property
    def roles(self) -> dict[int, str]:
        """The role that each column's name suggests. The name x suggests t only beside a name of y."""
        names = {column: name for column, name in enumerate(self.header or []) if name and not cells.is_number(name)}
        roles = {column: role for column, name in names.items() if (role := self._get_name_role(name))}
        if "y" in roles.values() and "t" not in roles.values():
            return {column: "t" for column, name in names.items() if cells.normalize_column_name(name) == "x"} | roles
        return roles

    @cached_property
    def _numeric_header_points(self) -> dict[int, float]:
        return cells.parse_header_points(dict(enumerate(self.header or [])), self.notation)

    @cached_property
    def point_columns(self) -> list[int]:
        """The columns whose names are numbers or dates."""
        header = self.header or []
        if sum(map(dates.is_date, abridge_cells(header))) >= 2:
            date_columns = [column for column, name in enumerate(header) if dates.is_date(name)]
            if len(date_columns) >= len(self._numeric_header_points):
                return date_columns
        return list(self._numeric_header_points)

    def get_name(self, column: int) -> str:
        """Return the column's name, or "" if it has none."""
        return self.header[column] if self.header else ""

    def format_columns(self, *columns: int) -> str:
        """Return the quoted names, or the numbers from 1, of up to 20 columns."""
        titles = [repr(name[:40]) if (name := self.get_name(column)) else str(column + 1) for column in columns[:20]]
        return ", ".join(titles) + (", ..." if len(columns) > 20 else "")

    def find_option_column(self, role: str) -> int | None:
        """Return the column that the layout gives for `role`. It is None by default, and for the option "none"."""
        option = getattr(self.layout, role)
        if option is None:
            return None
        names = self.header or []
        matches = [column for column, name in enumerate(names) if name == option.strip()]
        matches = matches or [column for column, x in enumerate(names) if x.casefold() == option.strip().casefold()]
        is_column_number = option.isdecimal() and int(option) - 1 in self.columns
        # Under the header sick,1,2,3 the option 1 means the column sick, not the values at t = 1.
        if is_column_number and not (matches and int(option) - 1 in self.point_columns):
            return int(option) - 1
        if matches:
            return self.require_unique(role, matches)
        if option == "none" and role in ("label", "id"):
            return None
        text_names = [name for name in names if cells.is_text(name)][:20]
        hint = suggest_name(option, text_names) if names else "The table has no header, so give the column's number."
        raise InputError(f"{self.source}: --{role}: there is no column '{option}'. {hint}")

    def find_exact_column(self, role: str) -> int | None:
        """Return the column that the layout gives for `role`, or else the column named `role` itself."""
        if getattr(self.layout, role) is not None:
            return self.find_option_column(role)
        matches = [x for x in self._list_role_columns(role) if cells.normalize_column_name(self.get_name(x)) == role]
        return self.require_unique(role, matches)

    def find_column(self, role: str) -> int | None:
        """Return the column of `find_exact_column`, or else the only one whose name suggests `role`."""
        column = self.find_exact_column(role)
        if column is not None or getattr(self.layout, role) is not None:
            return column
        return self.require_unique(role, self._list_role_columns(role))

    def _list_role_columns(self, role: str) -> list[int]:
        assigned = {self.find_option_column(other) for other in cells.ROLE_NAMES}
        return [column for column, name_role in self.roles.items() if name_role == role and column not in assigned]

    def require_unique(self, role: str, candidates: Sequence[int]) -> int | None:
        """Return the only candidate, or None if there is none. Raise if there are several."""
        if len(candidates) > 1:
            listed = self.format_columns(*candidates)
            raise InputError(f"{self.source}: {role} could be any of the columns {listed}; name it with --{role}")
        return candidates[0] if candidates else None
