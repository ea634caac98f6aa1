"""Forecasting with state-space models.

Data flow one way: `intake` reads a `cohort`, `fitting` has one of the `models` make a `fit`, and
`forecast`, `validation` and `trials` draw on that.
"""
