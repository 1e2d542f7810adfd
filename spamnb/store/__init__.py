"""The model file and the training store. docs/files.md gives both formats."""
