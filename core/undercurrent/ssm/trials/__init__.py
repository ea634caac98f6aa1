"""What a fit says of a whole trial: covariates, responders and drop-out."""
