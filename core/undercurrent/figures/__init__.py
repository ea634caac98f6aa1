"""Results as plotly figures. Nothing here computes a statistic."""
