"""A run's answer: rows that stay on their ranks until they are written or asked for, and an assembled value."""
