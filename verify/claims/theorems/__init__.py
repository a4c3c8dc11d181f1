"""Claims on Theorems 1 to 3."""
