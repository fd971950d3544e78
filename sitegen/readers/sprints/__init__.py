"""Readers of sprint artifacts."""
