"""Scores raw rows with an exported model, without torch."""
