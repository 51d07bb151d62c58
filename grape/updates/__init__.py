"""A graph that changes: batches of updates, fragments that can be edited, and queries that stand on them."""
