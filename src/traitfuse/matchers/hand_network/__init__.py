"""Embeddings from the hand-fusion network, which `training.network` makes."""

from traitfuse.matchers.hand_network.matcher import HandNetwork

__all__ = ["HandNetwork"]
