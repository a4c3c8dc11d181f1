"""Claims on the rates of the optimal bandwidths."""
