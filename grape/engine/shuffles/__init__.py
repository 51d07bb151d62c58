"""Getting messages from the ranks that computed them to those that need them: plainly, or coded."""
