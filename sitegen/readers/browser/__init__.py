"""Reads what Playwright records of a browser: its trace and its accessibility snapshot."""
