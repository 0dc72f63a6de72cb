"""Write, read and score the files that the benchmark servers take. Needs no torch."""
