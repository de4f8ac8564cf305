"""How well the product reads recordings with known answers. See docs/accuracy.md."""
