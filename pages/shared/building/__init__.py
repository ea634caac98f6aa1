"""The steps of the Build page."""
