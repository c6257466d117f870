"""A file, query or frame to Arrow batches, with cells as they were stored."""
