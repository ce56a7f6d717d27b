"""The static package index. `publish` is the procedure, and `record` its only state."""
