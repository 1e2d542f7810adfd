"""Read a message and turn it into hashed tokens. reading.py is the way in."""
