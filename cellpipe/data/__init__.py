"""From raw files to an integer-encoded table. Nothing here imports torch."""
