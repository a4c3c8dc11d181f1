"""Documents and JSON for assumptions, constants, closed forms and the derivation."""
