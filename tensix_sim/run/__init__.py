"""`simulate`: options, tensors and the result."""
