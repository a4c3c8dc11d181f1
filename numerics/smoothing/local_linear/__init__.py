"""The local linear smoother (2.3) and its compiled loops."""
