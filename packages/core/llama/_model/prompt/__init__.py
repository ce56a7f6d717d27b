"""From messages to tokens, by the model's chat template."""
