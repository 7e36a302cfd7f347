"""The models that tasks are made of."""
