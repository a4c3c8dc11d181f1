"""Documents, plots and JSON for tuning."""
