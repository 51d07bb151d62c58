"""A partitioned graph as one rank holds it: the vertex map, rows, fragments and their border."""
