"""From tokens to logits or embeddings."""
