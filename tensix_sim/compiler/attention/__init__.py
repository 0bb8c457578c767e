"""Attention in one launch, with an online softmax: the scores never leave a core's L1."""
