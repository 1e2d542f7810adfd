"""What a mail folder is for, by the names that mail programs give it."""

import re
import unicodedata
from collections.abc import Sequence

JUNK, TRASH, DRAFTS, SENT = "junk", "trash", "drafts", "sent"
ALL = "all mail"  # a view that repeats the mail of the other folders
EXCLUDED = "excluded"
INSIDE_JUNK = "inside junk"  # as often "False positives" as "Confirmed", so it is no guide
NAMES = {
    JUNK: "junk|spam|junk mail|junk e-mail|junk email|junk-e-mail|junk-mail|junkmail|bulk mail"
    "|spamverdacht|unerwünscht|indésirables|courrier indésirable|pourriel|correo no deseado"
    "|posta indesiderata|lixo eletrônico|ongewenste e-mail|skräppost|roskaposti|спам"
    "|нежелательная почта|迷惑メール|垃圾邮件|垃圾郵件|스팸함",
    TRASH: "trash|bin|deleted|deleted items|deleted messages|papierkorb|gelöschte elemente"
    "|gelöscht|corbeille|éléments supprimés|papelera|elementos eliminados|cestino|lixeira"
    "|prullenbak|papperskorg|kosz|корзина|удаленные|ゴミ箱|已删除邮件|휴지통",
    DRAFTS: "drafts|draft|templates|outbox|unsent messages|entwürfe|brouillons|borradores|bozze"
    "|rascunhos|concepten|utkast|черновики|下書き|草稿|임시보관함",
    SENT: "sent|sent items|sent mail|sent-mail|sent messages|gesendet|gesendete elemente"
    "|gesendete objekte|envoyés|éléments envoyés|messages envoyés|enviados|elementos enviados"
    "|inviati|posta inviata|verzonden|skickat|отправленные|送信済み|已发送|보낸편지함",
    ALL: "all mail|alle nachrichten|tous les messages|tutti i messaggi|todos os e-mails"
    "|alle e-mail|all e-post|wszystkie|вся почта|すべてのメール|所有邮件|전체보관함",
}
GMAIL = ("[gmail]", "[google mail]")
ROLES = {name: role for role, names in NAMES.items() for name in names.split("|")}


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().strip("./").lower()


def role_of(folder: str, junk: Sequence[str] = (), excluded: Sequence[str] = ()) -> str | None:
    """A sub-folder has its parent's role. `junk` and `excluded` are names that the user gave."""
    if any(is_within(folder, given) for given in excluded):
        return EXCLUDED
    if any(is_called(folder, given) for given in junk):
        return JUNK
    names = [plain(level) for level in re.split("[./]" if is_dotted(folder) else "/", folder)]
    if names[-1] == "todos" and names[0] in GMAIL:  # elsewhere, it is as likely to be English
        return ALL
    roles = [ROLES.get(name) for name in names]
    if TRASH in roles or roles[-1] == JUNK:
        return TRASH if TRASH in roles else JUNK
    if JUNK in roles or any(is_within(folder, given) for given in junk):
        return INSIDE_JUNK
    return next(filter(None, roles), None)


def role_of_file(name: str) -> str | None:
    """For a folder or an mbox as named on disk: `.INBOX.Junk`, `Junk.sbd`, `Trash.mbox.gz`."""
    bare = re.sub(r"(?i)(?:\.(?:mbox|mbx|sbd|gz|bz2|xz|zst))+$", "", name)
    return role_of(bare)


def is_dotted(folder: str) -> bool:
    """Whether dots part the levels of this name, as in Maildir++, Courier and offlineimap."""
    first, dot, _ = folder.lower().partition(".")
    return bool(dot) and first in ("", "inbox", *GMAIL)


def is_called(folder: str, given: str) -> bool:
    """Whether the user means this folder, by its name or its name on disk."""
    return levels(folder).endswith(levels(given))


def is_within(folder: str, given: str) -> bool:
    return bool(given) and levels(given) in levels(folder)


def levels(name: str) -> str:
    """One spelling that can be searched for whole levels: `.INBOX.Junk` gives `/inbox/junk/`."""
    return f"/{plain(name).replace('.', '/')}/"
