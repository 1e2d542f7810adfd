"""All about tables: reading them, guessing their columns, and models of features."""
