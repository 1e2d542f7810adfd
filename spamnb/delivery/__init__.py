"""The mail path: the header splice, Maildir moves and the spamd protocol."""
