"""The `Classifier` interface, one module for each classifier, and their registry."""
