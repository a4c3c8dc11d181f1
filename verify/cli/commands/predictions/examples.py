from typing import Annotated

from typer import Argument

from verify.cli.options import JsonOutput
lazy from reports.document import Document, Table
lazy from theory.model.file.loading import example_names, read_example_text
lazy from verify.cli.output import write_output


def run_command(
    *,
    name: Annotated[str | None, Argument(help="Print this example's file, to start your own from.")] = None,
    output: JsonOutput,
) -> None:
    """List the built-in models, or print one."""
    if name and not output.as_json:
        print(read_example_text(name), end="")
        return
    texts = {example: read_example_text(example) for example in ([name] if name else example_names())}
    rows = [(example, text.splitlines()[0].lstrip("# ")) for example, text in texts.items()]
    write_output(
        {"examples": texts}, Document("Built-in models", [Table(("name", "about"), rows, text_columns=2)]), output
    )
