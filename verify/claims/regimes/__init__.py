"""Claims on the sign regimes."""
