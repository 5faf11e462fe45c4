"""Runs rules over what was read, and applies the configuration. The platform is passed in."""
