"""One module for each family of file formats. Each describes a file, and scans the rows that it described."""
