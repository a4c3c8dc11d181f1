"""One module per command, with a function `run_command`. Large libraries are imported lazily, to keep `--help` fast."""
