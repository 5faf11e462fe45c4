"""One module for each service: its calls, the fields kept of its replies, their redaction, and its reader."""
