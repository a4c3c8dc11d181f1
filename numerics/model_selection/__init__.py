"""Cross-validation, training, and the scikit-learn estimator."""
