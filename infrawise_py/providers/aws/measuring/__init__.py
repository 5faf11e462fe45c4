"""This package turns CloudWatch's series into facts: totals, and symptoms with an onset. It does no I/O."""
