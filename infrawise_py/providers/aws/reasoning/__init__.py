"""What follows from the settings, where several rules or readers need it."""
