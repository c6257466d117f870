"""Comparing a model in use with the model in training. Nothing here imports torch."""
