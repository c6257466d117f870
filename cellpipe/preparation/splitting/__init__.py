"""What the split must know of a table: who recurs in it, and when its labels are known."""
