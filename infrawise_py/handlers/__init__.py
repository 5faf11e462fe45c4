"""What a handler does with a batch, worked out from its source, which is parsed and never run."""
