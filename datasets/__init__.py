"""Named graphs and generators."""
