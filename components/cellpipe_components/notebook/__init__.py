"""What the estimators need beside the steps."""
