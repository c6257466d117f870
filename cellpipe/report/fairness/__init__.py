"""The pages' sections on the protected columns."""
