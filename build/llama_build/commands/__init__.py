"""One module for each `llama-build` command."""
