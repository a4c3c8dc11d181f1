"""The actual error rate: the exact and Monte Carlo engines, and the selection of one."""
