"""MAD-X and MAD8 files, which MAD-X itself reads in a process of its own."""
