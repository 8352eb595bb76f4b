"""Tracking particles around a ring."""
