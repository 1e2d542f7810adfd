"""What mail looks like from outside. Sources and the parser must agree on it."""

import re

MAX_MESSAGE_BYTES = 10 << 20

FIELD_NAME = rb"[!-9;-~]{1,100}[ \t]{0,10}:(?!//)"
FIELD = re.compile(FIELD_NAME)
# The start of a header block, up to the first of mail's usual headers.
HEADER = re.compile(
    rb"(?=%b)(?:.*\n(?!\r?\n|From [^:])){0,10000}?(?i:from|to|cc|subject|date|received|return-path"
    rb"|delivered-to|message-id|reply-to|mime-version|content-type)[ \t]*:" % FIELD_NAME
)
EMPTY_LINE = re.compile(rb"\n\r?\n")
