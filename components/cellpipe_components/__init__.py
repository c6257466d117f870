"""The steps of a run, as plain functions and as Kubeflow components."""
