"""Recursive Bayesian networks (Casini et al. 2010, doi 10.5220/0002744902330238)."""
