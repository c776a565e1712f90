"""From tables and arrays to the float64 rows that a sweep reads."""
