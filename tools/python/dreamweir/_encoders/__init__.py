"""Exports a user's PyTorch module as the graph of encoder.proto. Only this part imports torch."""
