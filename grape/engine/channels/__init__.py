"""The engine's side of what a plugin declares: a channel for each variable, aggregate, `Messages` and `Lists`."""
