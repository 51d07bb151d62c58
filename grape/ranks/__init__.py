"""Starting ranks and supervising them, and what a rank does when it crashes or is told to stop."""
