"""The parts of a message that evidence comes from, and how a token's hash records its part."""

GROUPS = ("subject", "sender", "other headers", "body", "body", "links", "markup")
SUBJECT, SENDER, HEADERS, BODY, BODY_PAIRS, LINKS, MARKUP = range(len(GROUPS))

# A token and a message's number pack into one uint64, so one sort does all the bookkeeping.
TOKEN_BITS = 42
MESSAGE_BITS = 64 - TOKEN_BITS
GROUP_SHIFT = TOKEN_BITS - 3  # a token's top three bits are its group
