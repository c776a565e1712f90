"""Formulas on their own, with no data: derivatives, Taylor series and minima."""
