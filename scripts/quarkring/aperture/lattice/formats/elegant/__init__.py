"""Elegant lattice files."""
