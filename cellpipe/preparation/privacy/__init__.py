"""What preparation does so that no published file names a person."""
