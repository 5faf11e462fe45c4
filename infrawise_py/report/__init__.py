"""The report: its types, its stored model, and comparing and merging reports."""
