"""Quadrature, breakpoints, and the distribution of Gaussian quadratic forms."""
