"""What a fit found, and all that follows from it: statistics, notes, text and files."""
