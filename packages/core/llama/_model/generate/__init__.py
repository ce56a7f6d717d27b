"""From logits to an answer: samples each token, and turns it into text."""
