"""Moving the pin to another llama.cpp, and reporting what that changes."""
