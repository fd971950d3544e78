"""Typed runs and sprints, with their identity and ids. Imports no other layer."""
