"""The thread that makes a model's native calls, and how its work is stopped."""
