"""Scoring: the formulas, their mmengine metrics, and the benchmarks' submission files."""
