"""What follows from a fit: errors, intervals, bands, measures of quality and diagnoses."""
