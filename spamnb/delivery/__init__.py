"""The mail path: the splice that adds the header, and the server behind `spamnb serve`.

A request passes from `server` (connections) to a protocol (`spamd` or `milter`), which gathers
the mail in a `spool` and asks the `service`. That finds the model in `models`, and has the work
done by `workers`.
"""
