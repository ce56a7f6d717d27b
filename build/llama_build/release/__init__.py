"""The steps of a release, which the workflow runs."""
