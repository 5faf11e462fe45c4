"""Finds and evaluates infrastructure code. It knows no platform."""
