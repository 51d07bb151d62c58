"""Jobs that are no fixpoint: reducers, and queries with replication."""
