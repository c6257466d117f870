"""Monitoring a model on the rows that it has scored."""
