"""Predictions for every student, in one file."""
