"""A cell to a value: a number, a date, a category, a text or a list."""
