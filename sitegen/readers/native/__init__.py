"""Readers of the contract's formats: the raw run, the canonical run and the StoryReport."""
