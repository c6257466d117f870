"""Checks of what a run needs, made from where it will execute."""
