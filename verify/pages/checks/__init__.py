"""Documents, plots and JSON for the check of a model."""
