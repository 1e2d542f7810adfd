"""One run of training: gather the lessons, settle them, store them, and refit."""
