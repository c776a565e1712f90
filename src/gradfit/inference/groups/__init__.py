"""What is asked of many curves at once."""
