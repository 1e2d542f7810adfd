"""Read HTML as a reader sees it. lexbor parses; page.py is the way in."""
