"""Readers of curves and their labels. `files.read_curves` is the entry point."""
