"""The kinds of object, and their shapes: our own, and those of a furniture library."""
