"""Undercurrent: severity forecasts and recursive Bayesian networks."""
