"""Improving a ring's aperture by changing its magnets and its working point."""
