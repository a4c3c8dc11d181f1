"""Checks of a model's constants, remainder and regimes against its actual error rate."""
