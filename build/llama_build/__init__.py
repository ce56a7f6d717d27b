"""`llama-build`: turns the rows of natives.csv into wheels."""
