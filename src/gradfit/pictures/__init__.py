"""Plots, animations and pages. Matplotlib is imported only by the modules that draw."""
