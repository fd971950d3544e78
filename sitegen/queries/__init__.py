"""Pure functions over the model. Nothing here reads or writes a file."""
