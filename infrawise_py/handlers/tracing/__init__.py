"""Follows a handler through one imagined batch, in the common form. Nothing of the handler is really run."""
