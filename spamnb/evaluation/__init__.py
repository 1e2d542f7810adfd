"""How well a model does: the protocols, the figures and the report."""
