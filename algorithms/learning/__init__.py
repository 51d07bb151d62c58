"""Walks and factors for machine learning."""
