"""An account on an IMAP server. Start at `account.py`."""
