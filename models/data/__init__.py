"""Records, and the arrays that the models read."""
