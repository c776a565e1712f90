"""Fit curves to data by gradient descent."""
