"""Superpoints: the function, its CPU kernels and its PyTorch reference."""
