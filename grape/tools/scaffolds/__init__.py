"""The plugins that `grape new` copies."""
