"""Plots. Each function draws on the figure that it receives."""
