"""Finding a start from the formula's structure and the data alone."""
