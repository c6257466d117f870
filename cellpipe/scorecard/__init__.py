"""A model that a person can read: a table of points for each field and each pair."""
