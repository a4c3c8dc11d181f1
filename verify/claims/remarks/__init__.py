"""Claims on Remarks 1 to 4."""
