"""One reader per file format. Each names the file, the place and the cause of a fault."""
