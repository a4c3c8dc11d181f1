"""Samplers of Monte Carlo replicates of the error rate."""
