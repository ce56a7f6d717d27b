"""`llama convert`: from a checkpoint to GGUF files, by upstream's converter in a child process."""
