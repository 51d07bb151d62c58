"""What helps to write and to choose: checking, comparing, scaffolds, estimates and warming."""
