"""Continuous-variable states and their overlaps."""
