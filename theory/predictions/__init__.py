"""What the mathematics predicts. `numerics` may not import from here, so the check stays independent."""
