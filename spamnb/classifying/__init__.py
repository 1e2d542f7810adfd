"""Classify and explain with a saved model."""
