"""A small tea shop. It has three faults, marked FAULT, so that the sample report has true failures to show."""
