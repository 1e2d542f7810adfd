"""What each command does, from the sources that it was given to its result. Nothing here prints.

This is the one place that knows of mail, tables and accounts together.
"""
