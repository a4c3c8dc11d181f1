"""The implementations of `ErrorEngine`."""
