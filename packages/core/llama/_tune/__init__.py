"""Measures the CPU variants, for `llama tune`."""
