"""Fixes as data. Infrawise prints them and never runs them."""
