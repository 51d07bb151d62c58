"""The built-in algorithms, one plugin a file. They use only the public API."""
