"""`Model`, and the steps of a call: check, load, prompt, compute, generate."""
