"""The state-space model of severity: cohorts, fitting and forecasts."""
