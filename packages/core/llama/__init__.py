"""llama.cpp for Python. Importing this package opens no library."""
