"""`llama check`: whether each device computes what the CPU does, and the evidence of that."""
