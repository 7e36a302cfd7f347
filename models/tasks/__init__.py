"""What is forecast. Each task blends its members, and says how it is measured."""
