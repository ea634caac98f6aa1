"""Whether a fit can be trusted: held-out forecasts, and checks by simulation."""
