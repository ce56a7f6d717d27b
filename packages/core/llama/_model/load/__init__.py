"""From a file to weights and a vocabulary."""
