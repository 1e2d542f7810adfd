"""One run of training: gather the lessons, settle them, write them, and refit.

`run.py` has the path, and each step is a module of its own.
"""
