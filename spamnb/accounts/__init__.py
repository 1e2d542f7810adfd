"""Whole accounts: learn from where their owner keeps each mail, and sort what arrives."""
