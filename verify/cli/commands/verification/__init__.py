"""Commands that compute actual error rates and compare the theory with them."""
