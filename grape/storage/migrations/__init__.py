"""What earlier releases stored, converted as it is opened. There is a module for each old format."""
