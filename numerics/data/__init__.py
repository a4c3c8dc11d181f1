"""Datasets of curves, and their readers."""
