"""From batches of edges to fragments: numbering, adjacency, cutting, placement and the store."""
