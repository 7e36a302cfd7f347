"""Measurements of speed and accuracy. docs/benchmarks.md says how to run them."""
