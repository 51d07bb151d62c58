"""The command line. Parsing imports nothing heavy, and each command imports what it needs."""
