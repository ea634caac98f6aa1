"""What the models share: sampling, filtering and the forms of their results."""
