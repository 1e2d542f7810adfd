"""Tokens and labels to weights; weights and tokens to log odds. numpy is all that it uses."""
