"""What monitoring measures, estimates and tests for each loss."""
