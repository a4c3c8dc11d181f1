"""Constants measured from the actual error rate alone, by extrapolation."""
