"""Tables 1–3 of the paper, computed again. `tables.reproduce_table` is the entry point."""
