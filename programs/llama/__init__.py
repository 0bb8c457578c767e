"""A language model on the simulated grid. See docs/llama.md."""
