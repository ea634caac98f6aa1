"""Saved fits and networks, and the background jobs that make fits."""
