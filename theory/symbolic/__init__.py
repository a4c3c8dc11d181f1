"""Definite integrals in closed form, computed under a timeout and verified by quadrature."""
