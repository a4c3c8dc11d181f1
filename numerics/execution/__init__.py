"""Task execution: the runner, its back ends, checkpoints and just-in-time compilation."""
