"""What one institution means by its grades and terms."""
