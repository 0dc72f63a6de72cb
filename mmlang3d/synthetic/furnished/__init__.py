"""The furnished style: real furniture models in touching groups, seen as a scanner sees them."""
