"""Finding the dynamic aperture."""
