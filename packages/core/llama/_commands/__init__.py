"""One module for each `llama` command."""
