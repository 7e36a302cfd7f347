"""Fitting: the training loop, blends and losses."""
