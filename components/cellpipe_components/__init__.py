"""The steps of a run, as plain functions and as Kubeflow components."""

from cellpipe_components import shadowing

shadowing.prefer_the_installed_library()
