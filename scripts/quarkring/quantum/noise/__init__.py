"""Circuits under the noise of a device."""
