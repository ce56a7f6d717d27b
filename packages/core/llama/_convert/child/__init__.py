"""What runs in the child, which alone imports torch, transformers and upstream's converter."""
