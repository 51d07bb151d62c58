"""Stores, checkpoints and journals, and the migrations of their earlier versions."""
