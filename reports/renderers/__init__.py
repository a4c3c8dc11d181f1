"""Renderers of documents, tables and formulas: HTML, terminal, LaTeX and CSV."""
