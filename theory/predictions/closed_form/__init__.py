"""The derivation of Theorem 1, and a model's constants in closed form."""
