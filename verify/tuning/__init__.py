"""How much to smooth one's own curves: `tune.tune_curves`, and the classifier that it saves."""
