"""What watches the fixpoint loop from outside."""
