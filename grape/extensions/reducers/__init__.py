"""Running reducers: items, merging, and the shuffle of keyed messages."""
