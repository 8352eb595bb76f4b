"""A reader for each lattice format. Planning imports parts of this, so keep it empty."""
