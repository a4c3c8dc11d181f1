"""A document as one self-contained HTML page, without external fonts or scripts."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader
lazy import ziamath

from numerics.execution.runner import Runner
from reports.document import Document, Formula, Plot
from reports.files import Content
from reports.output_directory import Inputs, write_directory
from theory.core.arguments import validate_arguments
lazy from reports.plots.figures import render_plot


def _to_data_uri(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg).decode()


def _typeset_formulas(formulas: list[str]) -> dict[str, bytes]:
    if not formulas:
        return {}
    return {latex: ziamath.Latex(latex, size=19).svg().encode() for latex in formulas}


def _render_plot_files(plot: Plot) -> dict[str, bytes]:
    return render_plot(plot, ("svg", "pdf"))


def _render_page(document: Document, figures: Mapping[str, bytes], formulas: Mapping[str, bytes]) -> str:
    """`figures` holds the SVG of each plot by its name, and `formulas` that of each formula by its LaTeX."""
    environment = Environment(
        loader=PackageLoader("reports.renderers"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"embed": _to_data_uri, "kind": lambda block: type(block).__name__}
    return environment.get_template("page.html").render(document=document, figures=figures, formulas=formulas)


@validate_arguments
def write_report(
    document: Document,
    folder: Path | str,
    others: Mapping[str, Content] | None = None,
    *,
    runner: Runner | None = None,
    inputs: Inputs | None = None,
) -> Path:
    """Write a document as report.html, and each of its plots as PDF and SVG under figures/.

    Either every file is written, or none is changed.

    Parameters
    ----------
    document : Document
        The content of the report.
    folder : path
        The output directory. It is created if it does not exist.
    others : mapping of str to str, bytes or None, optional
        Further files, by relative path. None deletes an unmodified file of an earlier run.
    runner : Runner, optional
        Renders the plots in its processes. By default this process renders them.
    inputs : mapping, optional
        JSON values that identify the run, stored in the directory's manifest.

    Returns
    -------
    pathlib.Path
        The path of report.html.

    Raises
    ------
    InputError
        If a file cannot be written.

    Examples
    --------
    >>> from reports import Document
    >>> write_report(Document("Study", ["The error is 0.25."]), "study").name
    'report.html'
    """
    blocks = [block for block in document.blocks if isinstance(block, Plot)]
    latex = [block.latex for block in document.blocks if isinstance(block, Formula)]
    tasks: list[Callable[[], dict[str, bytes]]] = [partial(_render_plot_files, block) for block in blocks]
    tasks.append(partial(_typeset_formulas, latex))
    runner = runner or Runner(jobs=1)
    # Threads cannot render in parallel, as matplotlib's settings are global.
    *rendered, formulas = runner.map(lambda task: task(), tasks, label="Drawing", apart=True)
    plots = {block.name: formats for block, formats in zip(blocks, rendered, strict=True)}
    files: dict[str, Content] = {
        **{
            f"figures/{name}.{extension}": content
            for name, formats in plots.items()
            for extension, content in formats.items()
        },
        **(others or {}),
        "report.html": _render_page(document, {name: formats["svg"] for name, formats in plots.items()}, formulas),
    }
    write_directory(Path(folder), files, inputs)
    return Path(folder, "report.html")
