"""Testing a plugin on many small graphs."""
