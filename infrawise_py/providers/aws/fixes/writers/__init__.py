"""Changes as text to paste, one module for each language."""
