"""Covariance operators, and their projections on finitely many coordinates."""
