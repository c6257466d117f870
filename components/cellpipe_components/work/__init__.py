"""A run's work folder, and what it is asked to hold. Nothing here knows MLflow."""

from cellpipe_components.work.folder import Work

__all__ = ["Work"]
