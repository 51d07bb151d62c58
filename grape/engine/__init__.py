"""Running a plugin on fragments: the fixpoint, and what observes it."""
