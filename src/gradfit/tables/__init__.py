"""Named columns of numbers, from files, data frames and arrays."""
