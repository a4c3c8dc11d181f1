"""Commands that show models and what the theory predicts for them."""
