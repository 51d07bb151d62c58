"""Text files as rows of fields, and the numbers in them."""
