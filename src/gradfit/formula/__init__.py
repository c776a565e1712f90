"""Formulas: text to an expression graph, and what can be read off that graph."""
