"""Matching a pattern."""
