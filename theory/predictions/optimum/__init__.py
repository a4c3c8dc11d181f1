"""The best bandwidths in large samples: the minimizer of the limiting error, and the rates of convergence to it."""
