"""Sources other than Parquet and text. Each has a reader that stages it as one of those two."""
