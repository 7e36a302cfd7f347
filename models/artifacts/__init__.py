"""Stored versions of a model."""
