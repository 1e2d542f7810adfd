"""The commands: the only part that prints, exits, or imports click and rich."""
