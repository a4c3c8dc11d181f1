"""Curves from a file in any supported format, or from a directory with a file for each curve."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from numerics.data import dataset
from numerics.data.cells import normalize_label
from numerics.data.curves import Curves
from numerics.data.dataset import Dataset, Layout, Schema, check_cells, check_size
from numerics.data.readers.archive import read_arff, read_ts
from numerics.data.readers.delimited import DelimitedSheet, decode_text
from numerics.data.readers.layouts.long import read_long
from numerics.data.readers.layouts.selection import read_table
from numerics.data.readers.sheets import Sheet
from numerics.data.readers.table import Table
from numerics.data.readers.workbooks import WORKBOOK_SUFFIXES, open_worksheet
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError, prefix_error_location
from theory.core.file_reading import read_with_size_limit

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".xy", "", *WORKBOOK_SUFFIXES)
_DEFAULT_LAYOUT = Layout()

_COMPRESSED = "a compressed file or an archive is not read; extract it first"
_R_DATA = 'an R data file is not read; export the data with write.csv(x, "curves.csv")'
_OTHER_WORKBOOK = "this kind of workbook is not read; save it as .xlsx or as CSV"
_OTHER_BINARY = "this binary format is not read; export the data as CSV"
_UNSUPPORTED_SUFFIXES = {
    **dict.fromkeys((".gz", ".bz2", ".xz", ".zst", ".zip", ".7z", ".rar", ".tar", ".tgz"), _COMPRESSED),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _R_DATA),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), _OTHER_WORKBOOK),
    **dict.fromkeys((".mat", ".npy", ".npz", ".parquet", ".h5", ".pkl", ".sav", ".dta", ".sas7bdat"), _OTHER_BINARY),
}
_UNSUPPORTED_SIGNATURES = {
    (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04"): _COMPRESSED,
    (b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"): _R_DATA,
}


@validate_arguments
def read_curves(
    path: str | Path, layout: Layout = _DEFAULT_LAYOUT, *, labelled: bool = True, positions: int | None = None
) -> Dataset:
    """Read the curves of a table, a workbook, a .ts or .arff file, or a directory per class.

    Parameters
    ----------
    path
        The file or directory.
    layout
        The options that decide what the file leaves ambiguous.
    labelled
        Whether every curve must have a label.
    positions
        `Dataset.positions` of the training data. It tells whether a table without a header has a label column.

    Returns
    -------
    Dataset
        The curves in file order. Its `schema` gives the layout and the role of each column.

    Raises
    ------
    InputError
        If the file is invalid or past a limit, or if more than one interpretation fits it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "curves.csv")
    ...     _ = path.write_text("label,1,2\\nlow,0.1,0.2\\nhigh,0.9,0.8\\n")
    ...     read_curves(path).labels.tolist()
    ['low', 'high']
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"path: expected the name of a file, not a {type(path).__name__}. For arrays use Dataset.of")
    path = Path(path)
    try:
        data = _read_path(path, layout, labelled, positions)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None
    if labelled:
        data.complete_labels()
    return data


def _read_path(path: Path, layout: Layout, labelled: bool, positions: int | None) -> Dataset:
    if path.is_dir():
        return _read_directory(path, layout, labelled)
    match path.suffix.lower():
        case ".ts":
            return read_ts(str(path), _read_text(path, layout), layout)
        case ".arff":
            return read_arff(str(path), _read_text(path, layout), layout, labelled=labelled)
    return read_table(Table(_open_sheet(path, layout), layout, labelled=labelled, positions=positions))


def _read_bytes(path: Path) -> bytes:
    with prefix_error_location(path):
        if reason := _UNSUPPORTED_SUFFIXES.get(path.suffix.lower()):
            raise InputError(reason)
        return read_with_size_limit(path, dataset.MAX_FILE_BYTES)


def _read_text(path: Path, layout: Layout) -> str:
    content = _read_bytes(path)
    layout.reject_options(path, "this is not a workbook", "sheet")
    for signatures, reason in _UNSUPPORTED_SIGNATURES.items():
        if content.startswith(signatures):
            raise InputError(f"{path}: {reason}")
    return decode_text(str(path), content, layout.encoding)


def _open_sheet(path: Path, layout: Layout) -> Sheet:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return open_worksheet(str(path), _read_bytes(path), layout.sheet)
    text = _read_text(path, layout)
    if text.startswith(("@", "%", "#")) and "\n@data" in text.lower():
        raise InputError(f"{path}: the @data line suggests a .ts or .arff file; give the file that extension")
    return DelimitedSheet(str(path), text)


def _list_entries(directory: Path) -> list[Path]:
    """Return the entries, without hidden files and the metadata of operating systems and spreadsheets."""
    return sorted(entry for entry in directory.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))


def _is_table_file(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in _TABLE_SUFFIXES and not path.name.lower().startswith("readme")


def _list_curve_files(root: Path, labelled: bool) -> tuple[list[Path], list[Path]]:
    """Return the files of curves, and the other files."""
    entries = _list_entries(root)
    class_directories = [entry for entry in entries if entry.is_dir()]
    if labelled and not class_directories:
        raise InputError(f"{root}: expected a directory for each class in here, with a two-column file for each curve")
    curve_files = [] if class_directories else list(filter(_is_table_file, entries))
    for directory in class_directories:
        class_entries = _list_entries(directory)
        if nested := next((entry for entry in class_entries if entry.is_dir()), None):
            raise InputError(
                f"{nested}: a class's directory holds only files; give the directory that holds the classes"
            )
        class_files = list(filter(_is_table_file, class_entries))
        if not class_files:
            raise InputError(f"{directory}: this class has no curves; expected files such as .csv or .txt")
        entries += class_entries
        curve_files += class_files
    if not curve_files:
        raise InputError(f"{root}: there are no curves in here; expected files such as .csv or .txt")
    return curve_files, sorted(set(entries).difference(curve_files, class_directories))


def _read_directory(root: Path, layout: Layout, labelled: bool) -> Dataset:
    layout.reject_options(root, "directories give the labels and file names give the ids", "label", "id", "kind")
    curve_files, other_files = _list_curve_files(root, labelled)
    check_size(root, len(curve_files), 1)
    notes = []
    if other_files:
        listed = ", ".join(str(file.relative_to(root)) for file in other_files[:10])
        notes.append(f"{len(other_files)} file(s) not read: {listed}.")
    parts = []
    files = []
    cell_count = 0
    for file in curve_files:
        table = Table(_open_sheet(file, layout), replace(layout, label="none", id="none"))
        cell_count += len(table.row_numbers)
        check_cells(root, cell_count)
        part = read_long(table, requires_id=False)
        parts.append(part)
        files += [file] * len(part)
        notes += part.notes
    schemas = [part.schema for part in parts if part.schema]
    if len({schema.has_dates for schema in schemas}) > 1:
        raise InputError(f"{root}: the points are dates in some files and numbers in others")
    columns = {role: " or ".join(dict.fromkeys(schema.columns[role] for schema in schemas)) for role in ("t", "y")}
    has_labels = files[0].parent != root
    labels = np.array([normalize_label(file.parent.name) or file.parent.name for file in files]) if has_labels else None
    ids = [file.relative_to(root).as_posix() for file in files]
    curves = Curves.concatenate([part.curves for part in parts])
    schema = Schema("directory", columns, schemas[0].has_dates)
    return Dataset(curves, labels, ids, ids, str(root), tuple(dict.fromkeys(notes)), schema=schema)
