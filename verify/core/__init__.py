"""Verdicts, decision rules, and the selection of the theory for a classifier."""
