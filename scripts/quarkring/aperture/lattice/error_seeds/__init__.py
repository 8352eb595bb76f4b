"""Error seeds: a ring with random errors of alignment and field, and their correction."""
