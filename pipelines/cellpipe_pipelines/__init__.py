"""The pipeline graph and the command line."""
