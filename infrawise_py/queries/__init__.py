"""Questions that are answered from a report, or from the model inside it."""
