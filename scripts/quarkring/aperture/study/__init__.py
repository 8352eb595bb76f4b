"""The aperture paper's datasets and scores."""
