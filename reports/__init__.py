"""Results as terminal tables, figures, HTML, Markdown and LaTeX."""

lazy from reports.document import Document, Formula, Heading, Plot, Table
lazy from reports.renderers.html import write_report
lazy from reports.renderers.terminal import show

__all__ = ["Document", "Formula", "Heading", "Plot", "Table", "show", "write_report"]
