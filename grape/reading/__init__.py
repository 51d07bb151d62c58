"""From a file, or a graph in memory, to batches of edges with the user's ids."""
