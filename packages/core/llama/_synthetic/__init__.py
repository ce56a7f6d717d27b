"""Writes models with random weights."""
