"""The claims of the audit. Each file holds one, as `CLAIM`, and is found by being here."""
