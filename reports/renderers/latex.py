"""Tables as LaTeX that needs no package."""

from reports.document import Table

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # at the start of a row, the \\ before it would take these as its own
    | {"±": r"$\pm$", "−": "$-$", "–": "--", "γ": r"$\gamma$"}
)


def escape_latex(text: str) -> str:
    """Escape the characters that LaTeX would interpret."""
    return text.translate(_ESCAPES)


def format_latex_table(table: Table) -> str:
    alignment = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    header, *rows = (" & ".join(escape_latex(str(x)) for x in row) + r" \\" for row in (table.header, *table.rows))
    caption = [rf"\caption{{{escape_latex(table.caption)}}}"] if table.caption else []
    tabular = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    compact = r"\centering\small\setlength{\tabcolsep}{4pt}"  # nine columns then fit the width of an article
    return "\n".join([r"\begin{table}", compact, *caption, *tabular, r"\end{table}", ""])
