"""Train the hand-fusion network. These modules import PyTorch, so they load only when needed."""
