"""Deciding online whether to keep paying for results or to replicate the data, and the two uses of that."""
