"""The views of the Questions page."""
