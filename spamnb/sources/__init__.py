"""Paths and standard input, to messages and tables: lazily, and read-only."""
