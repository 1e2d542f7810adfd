"""Tell what a file is when it does not open with a mail header."""

import os
import re

from spamnb.charsets import UTF16_MARKS
from spamnb.sources.compressed import without_suffix

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
# Where the mark stands, the mark, and what to say.
CONTAINERS = (
    (0, b"PK\x03\x04", "is a zip archive; unpack it with `unzip`, and name the folder"),
    (257, b"ustar", "is a tar archive; unpack it with `tar xf`, and name the folder"),
    (0, b"!BDN", "is an Outlook .pst file; convert it with `readpst -r`, and name the folder"),
    (0, b"\xd0\xcf\x11\xe0", "looks like an Outlook .msg file; convert it with `msgconvert`"),
)
FROM_DOVECOT = (
    "read the account with --imap, or export it with `doveadm -o plugin/zlib_save="
    " -o plugin/mail_crypt_save_version=0 backup -u USER maildir:FOLDER`"
)
# How the files of a store that spamnb cannot read begin, and what to say.
CLOSED_STORES = {
    rb"CRYPTED\x03\x07": f"is encrypted by Dovecot; {FROM_DOVECOT}",
    rb"Dovecot-LZ4": f"is in Dovecot's lz4 format; {FROM_DOVECOT}",
    rb"[12] M[0-9a-f]+ C[0-9a-f]+\s*\n\x01\x02": f"is in Dovecot's dbox format; {FROM_DOVECOT}",
    rb"\x04\x22\x4d\x18": "is compressed with lz4; decompress it with `lz4 -d`",
}
OTHER_MARKS = (b"%PDF-", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"// <!-- <mdb:mork")
STORES_OWN = r"dovecot[.-].*|subscriptions|maildirfolder|table_of_contents|(?:filter|junk)log\.html"
STORES_OWN += r"|\.DS_Store|\.mh_sequences|\.uidvalidity|.*\.(?:msf|dat|plist|lock|emlxpart)"
BESIDE_MAIL = (
    r"index|(?:readme|license)(?:\.txt)?|.*\.(?:md|json|xml|html?|svg|ini|log|py|sh|ics|vcf)"
)


def closed_store_advice(head: bytes) -> str:
    return next((advice for start, advice in CLOSED_STORES.items() if re.match(start, head)), "")


def container_advice(head: bytes) -> str:
    found = (advice for at, mark, advice in CONTAINERS if head.startswith(mark, at))
    return next(found, closed_store_advice(head))


def is_binary(head: bytes) -> bool:
    if head.startswith(UTF16_MARKS):
        return False
    controls = re.findall(rb"[\x01-\x08\x10-\x1a\x1c-\x1f]", head[:1000])
    is_noise = len(controls) > max(10, len(head[:1000]) / 20)
    return b"\0" in head[:8000] or head.startswith(OTHER_MARKS) or is_noise


def is_table_name(path: str) -> bool:
    return without_suffix(path).lower().endswith(TABLE_SUFFIXES)


def is_table(path: str, column_names: list[str]) -> bool:
    return (is_table_name(path) or bool(column_names)) and not os.path.isdir(path)


def is_stores_own(path: str) -> bool:
    return bool(re.fullmatch(STORES_OWN, os.path.basename(path)))


def is_kept_beside_mail(path: str) -> bool:
    """Text that is a message when named, but not when it merely lies in a folder of mail."""
    return is_table_name(path) or bool(re.fullmatch(BESIDE_MAIL, os.path.basename(path).lower()))
