"""The terms that every platform is described in."""
