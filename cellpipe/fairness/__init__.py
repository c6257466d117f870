"""How a model treats the groups of the protected columns, and what would treat them better."""
