"""Checks the arguments and fills in their defaults, before anything is loaded."""
