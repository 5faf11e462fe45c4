"""What any program needs, with nothing of this product in it."""
