"""What stands in a cell for a number that is not there."""

# Missing only among numbers. As a category, "null" or "NA" (Namibia) is a value like any other.
NO_NUMBER = ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "?", "-", ".", "\\n"]
