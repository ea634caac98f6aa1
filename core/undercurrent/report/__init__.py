"""One HTML file to send to collaborators."""
