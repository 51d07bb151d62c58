"""The backend that makes `nx.pagerank(G, backend="grape")` run on this engine."""
