"""One file for each language. It holds only the way from that syntax to the common form."""
