"""Our patches as commits: `checkout` makes a git repository of them, and `export` reads it back."""
