"""How well a subject's model does on what it was not trained on."""
