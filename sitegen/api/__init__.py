"""The Python API. Import its names from `sitegen`."""
