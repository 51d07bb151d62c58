"""From batches of edges to fragments, and from fragments to their views and subgraphs."""
