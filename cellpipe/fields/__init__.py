"""A value to a code: kinds, buckets, derived fields, IV and label rates."""
