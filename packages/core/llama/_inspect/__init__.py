"""`llama.inspect`: what a GGUF file is, and whether it fits in this machine's memory."""
