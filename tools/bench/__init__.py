"""Benchmarks of every command through every kind of source. See docs/benchmarks.md."""
