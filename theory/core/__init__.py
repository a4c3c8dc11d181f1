"""Types and numerical routines that know nothing of the model."""
