"""Learn, classify and explain: the one pipeline that every command calls."""
