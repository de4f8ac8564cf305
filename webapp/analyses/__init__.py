"""New video read by a model, and the stretches that people mark on it."""
