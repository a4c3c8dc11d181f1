"""Reading and writing the model file."""
