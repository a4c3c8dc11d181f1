"""The command line: the application, shared options and output."""
