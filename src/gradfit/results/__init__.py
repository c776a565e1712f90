"""What users get back: `Fit` and `Fits`, as objects, text, pages and JSON."""
