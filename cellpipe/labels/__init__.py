"""Objectives, the label's column, and rows' weights."""
