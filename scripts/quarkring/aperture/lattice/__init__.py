"""Reading lattice files, and the optics of a ring."""
