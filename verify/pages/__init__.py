"""Results laid out as documents and as JSON."""
