"""A message, to named fields of text, to hashed tokens. Nothing here does I/O."""
