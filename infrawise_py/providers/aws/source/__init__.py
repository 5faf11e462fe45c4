"""A scan with --source: live resources, joined to the code that declares them."""
