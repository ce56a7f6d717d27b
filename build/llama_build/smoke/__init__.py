"""Takes a row as far as this machine allows. docs/backends.md describes the levels."""
