"""A made-up university, for demonstrations, tests and benchmarks."""
