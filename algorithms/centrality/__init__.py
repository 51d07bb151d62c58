"""Scores by power iteration and by shortest paths."""
