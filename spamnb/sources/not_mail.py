"""Tell what a file is when it is not mail that spamnb can read, and what to do about it."""

import os
import re
from collections.abc import Sequence

from spamnb.charsets import UTF16_MARKS
from spamnb.errors import DataError
from spamnb.sources.compressed import without_suffix
from spamnb.sources.opening import address_of

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
FROM_DOVECOT = (
    "read the account with --imap, or export it with `doveadm -o plugin/zlib_save="
    " -o plugin/mail_crypt_save_version=0 backup -u USER maildir:FOLDER`"
)
AS_MBOX = "have its mail program save it as an mbox, or read the account with --imap"
# How each kind of file begins, and what to say of it. These hold mail for certain.
CLOSED_STORES = {
    rb"CRYPTED\x03\x07": f"is encrypted by Dovecot; {FROM_DOVECOT}",
    rb"Dovecot-LZ4": f"is in Dovecot's lz4 format; {FROM_DOVECOT}",
    rb"[12] M[0-9a-f]+ C[0-9a-f]+ *\n\x01\x02": f"is in Dovecot's dbox format; {FROM_DOVECOT}",
    rb"\x04\x22\x4d\x18": "is compressed with lz4; decompress it with `lz4 -d`",
    rb"-----BEGIN (?:PGP MESSAGE|AGE ENC)|age-encryption\.org/": "is encrypted; decrypt it first",
    rb"!BDN": "is an Outlook .pst file; convert it with `readpst -r`, and name the folder",
    rb"\xcf\xad\x12\xfe": "is an Outlook Express .dbx file; convert it with `undbx`",
    rb"\x01\x01\x01\x01\r?\n": f"is an MMDF mailbox; {AS_MBOX}",
    rb"From [^\r\n]{0,300}\d:\d\d[^\r\n]{0,60}\r[\w-]+:": (
        "is an mbox with old Mac line ends; convert it with `tr '\\r' '\\n'`"
    ),
    rb"BABYL OPTIONS:": "is an Rmail Babyl file; convert it with Emacs's `M-x unrmail`",
    rb"\*mbx\*\r\n": "is a UW mbx mailbox; convert it with `mailutil copy`",
}
OUTLOOK_MESSAGE = "looks like an Outlook .msg file; convert it with `msgconvert`"
# These may hold anything.
ARCHIVES = {
    rb"PK\x03\x04": "is a zip archive; unpack it with `unzip`, and name the folder",
    rb"(?s).{257}ustar[\0 ]": "is a tar archive; unpack it with `tar xf`, and name the folder",
    rb"7z\xbc\xaf|Rar!\x1a": "is an archive; unpack it with `7z x`, and name the folder",
    rb"\xd0\xcf\x11\xe0": OUTLOOK_MESSAGE,
}
DOVEADM_FIELD = rb"(?:(?:mailbox|uid|guid|seq|user|flags|date\.|size\.|hdr\.)\S*: .*\n){0,9}"
DOVEADM_FETCH = DOVEADM_FIELD + rb"((?:text|text\.utf8|hdr):\n)"
OTHER_MARKS = (b"%PDF-", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"// <!-- <mdb:mork")
STORES_OWN = (
    r"dovecot[.-].*|cyrus\.[a-z.]+|courier[a-z]+|subscriptions|maildirfolder|maildirsize"
    r"|table_of_contents|(?:filter|junk)log\.html|\.DS_Store|\.mh_sequences|\.uidvalidity"
    r"|.*\.(?:msf|dat|plist|lock|emlxpart|cmeta|toc)"
)
BESIDE_MAIL = r"index|(?:readme|license)(?:\.txt)?|.*\.(?:md|xml|html?|svg|ini|log|py|sh|ics|vcf)"


class NotMailError(DataError):
    """An error for a file that was named. In a folder, such a file is skipped."""

    reason = "not mail"


class ArchiveError(NotMailError):
    reason = "packed in an archive (unpack it)"


class ClosedStoreError(DataError):
    """Mail in a form that cannot be read. It is an error in a folder too, once for the folder."""


def refuse_unless_text(path: str, head: bytes, is_named: bool) -> None:
    refuse_container(path, head)
    is_stray = not is_named and is_kept_beside_mail(path)
    if is_stray or is_stores_own(path) or is_binary(head):
        raise NotMailError(f"{path} is not mail or text; name a message, an mbox or a folder")


def refuse_container(path: str, head: bytes) -> None:
    refuse_closed_store(path, head)
    if advice := advice_for(head, ARCHIVES):
        # Documents begin as these do, so the name must agree.
        if advice == OUTLOOK_MESSAGE and path.lower().endswith(".msg"):
            raise ClosedStoreError(f"{path} {advice}")
        is_named_so = re.search(r"(?i)\.(?:zip|tar|tgz|7z|rar|olm)$", without_suffix(path))
        raise (ArchiveError if is_named_so else NotMailError)(f"{path} {advice}")


def refuse_closed_store(path: str, head: bytes) -> None:
    if advice := advice_for(head, CLOSED_STORES):
        raise ClosedStoreError(f"{path} {advice}")


def refuse_doveadm_output(path: str, data: bytes) -> None:
    """It would pass for one mail, but is several, each under the names of its fields."""
    first = data[:1].islower() and re.match(DOVEADM_FETCH, data)
    if first and data.count(b"\n" + first[1], first.end()):
        raise ClosedStoreError(f"{path} is the output of `doveadm fetch`; {FROM_DOVECOT}")


def advice_for(head: bytes, kinds: dict[bytes, str]) -> str:
    return next((advice for start, advice in kinds.items() if re.match(start, head)), "")


def is_binary(head: bytes) -> bool:
    if head.startswith(UTF16_MARKS):
        return False
    controls = re.findall(rb"[\x01-\x08\x10-\x1a\x1c-\x1f]", head[:1000])
    is_noise = len(controls) > max(10, len(head[:1000]) / 20)
    return b"\0" in head[:8000] or head.startswith(OTHER_MARKS) or is_noise


def is_table_name(source: str) -> bool:
    return without_suffix(address_of(source).path).lower().endswith(TABLE_SUFFIXES)


def is_table(source: str, column_names: Sequence[str]) -> bool:
    return (is_table_name(source) or bool(column_names)) and not os.path.isdir(source)


def is_stores_own(path: str) -> bool:
    return bool(re.fullmatch(STORES_OWN, os.path.basename(path)))


def is_kept_beside_mail(path: str) -> bool:
    """Text that is a message when named, but not when it merely lies in a folder of mail."""
    return is_table_name(path) or bool(re.fullmatch(BESIDE_MAIL, os.path.basename(path).lower()))
