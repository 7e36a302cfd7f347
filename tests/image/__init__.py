"""The container image's test. `make test-image` runs it."""
