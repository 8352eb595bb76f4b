"""Pages, the style of figures, and the tables of results."""
