"""Runs the preparation tasks on Spark."""
