"""Smoothers, and the quadrature rules on which smoothed curves are evaluated."""
