"""Components and forests."""
