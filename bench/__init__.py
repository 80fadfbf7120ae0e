"""Measures ticktally beside its peers; see README.md."""
