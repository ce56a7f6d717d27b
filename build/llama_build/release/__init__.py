"""The steps of a release, which the workflow and the rehearsal both run."""
