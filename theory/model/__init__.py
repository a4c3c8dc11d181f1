"""The model of section 2.1: its definition, design, kernel, distributions and validation."""
