"""The plug-and-play page."""
