"""The model of section 2.1, estimated from two classes of curves. The entry point is `model.estimate_model`."""
