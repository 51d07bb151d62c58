"""The built-in partitioners, one plugin a file."""
