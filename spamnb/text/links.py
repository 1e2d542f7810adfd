"""Where links lead."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from spamnb.text.folding import as_one_word, fold

MAX_HOSTS = 5000
MAX_LINK_READ, MAX_LINKS_READ = 300, 2000  # characters, for the words of each and of all
MAX_REDIRECTS = 3

AUTHORITY = re.compile(r"://([^\s/?#<>\\\"]{1,500})")
BARE_HOST = re.compile(r"\.(?<=[wW]{3}\.)(?<!/[wW]{3}\.)([^\s/?#<>]{1,250})")
# The rest are compiled on first use.
HOST = r"[\w.\u0300-\u036f-]*"
# What browsers take for an address: //host, http:\\host, http:host, and host.example/path.
ODD_START = (
    r"\0(?!https?://\w)(?i: *+(?:(https?):[/\\]*+|//|(?=(?:[\w-]{1,63}+\.){1,9}"
    r"(?!(?:s?html?|php|aspx?|cgi|css|js|gif|jpe?g|png|svg|pdf)\b)[a-z]{2,24}(?:[/?#:\0]|$))))"
)
# Services that put their own address around a link. Anyone can use their good names, and a mail
# provider puts them on spam and ham alike, so the link is read without them.
REDIRECTOR = (
    r"(?:[\w-]{1,63}\.){0,3}(?:safelinks\.protection\.(?:outlook\.com|office365\.us)"
    r"|urldefense\.(?:proofpoint\.com|com|us)|linkprotect\.cudasvc\.com|trendmicro\.com"
    r"|google(?:\.com?)?(?:\.[a-z]{2})?|facebook\.com|youtube\.com|instagram\.com|linkedin\.com)"
)
REDIRECT = rf"(?i)https?://{REDIRECTOR}/([^\s<>\"]*)"
CARRIED = r"(?i)[?&](?:url|u|q|a|adurl)=(https?(?::|%3a|-3a)[^&]*)|^v3/__(.*?)__;|^amp/(?:s/)?(.*)"
ESCAPED_AUTHORITY = r"%3[aA]%2[fF]%2[fF]([\w.-]{1,250})"


class Links(NamedTuple):
    texts: list[str]  # those that were given, without redirectors
    addresses: str  # the first few
    authorities: list[str]  # what stands between "://" and the path, in each distinct link


def links_of(texts: list[str], addresses: list[str]) -> Links:
    """`texts` are folded, and `addresses` are from the attributes of HTML."""
    joined = fold(completed(addresses), set()) if addresses else ""
    authorities = authorities_in(" ".join([*texts, joined]))
    if authorities and any(map(is_redirector, authorities)):
        *texts, joined = map(without_redirects, [*texts, joined])
        authorities = authorities_in(" ".join([*texts, joined]))
    if len(joined) > MAX_LINK_READ:
        first = joined[: 10 * MAX_LINKS_READ].split(" ", 50)[:50]
        joined = " ".join([address[:MAX_LINK_READ] for address in first])[:MAX_LINKS_READ]
    return Links(texts, joined, authorities)


def completed(addresses: list[str]) -> str:
    """Each as a browser completes it, with spaces between."""
    joined = "\0" + "\0".join(addresses)
    if "\n" in joined or "\t" in joined:
        joined = joined.replace("\n", "").replace("\t", "")
    return re.sub(ODD_START, r"\0\1://", joined).replace("\0", " ")


def without_redirects(text: str) -> str:
    """Each link through a known redirector is replaced by the link that it carries."""
    for _ in range(MAX_REDIRECTS):
        before, text = text, re.sub(REDIRECT, target_of, text)
        if text == before:
            break
    return text


def target_of(redirect: re.Match[str]) -> str:
    if not (found := re.search(CARRIED, redirect[1][:4000])):
        return redirect[0]
    from urllib.parse import unquote  # slow to import, and seldom needed

    in_query, in_path, bare = found.groups("")
    if redirect[1].startswith("v2/url"):  # URL Defense has its own escapes
        in_query = in_query.replace("-", "%").replace("_", "/")
    return fold(completed([unquote(in_query) or in_path or f"//{bare}"]), set())


def authorities_in(text: str) -> list[str]:
    found = AUTHORITY.findall(text)
    found += [f"www.{rest}" for rest in BARE_HOST.findall(text)]
    if (
        found and "%" in text and ("%2F%2F" in text or "%2f%2f" in text)
    ):  # any other redirect names both ends
        found += re.findall(ESCAPED_AUTHORITY, text)
    return list(islice(dict.fromkeys(found), MAX_HOSTS)) if found else []


@lru_cache(4096)
def is_redirector(authority: str) -> bool:
    return bool(re.fullmatch(REDIRECTOR, authority.lower()))


@lru_cache(4096)
def host_of(authority: str) -> str:
    """What stands before an @ is a user's name, however much it looks like a bank's."""
    host = authority.rpartition("@")[2]
    if "%" in host:
        from urllib.parse import unquote

        host = fold(unquote(host), set())
    host = re.findall(HOST, host)[0].strip(".-").lower()
    return ".".join(map(without_punycode, host.split("."))) if "xn--" in host else host


def without_punycode(label: str) -> str:
    """A name in look-alike letters stays as it is, so that it cannot pass for the real one."""
    if not label.startswith("xn--") or len(label) > 63:
        return label
    try:
        disguises: set[str] = set()
        shown = fold(label[4:].encode().decode("punycode"), disguises)
    except UnicodeError:
        return label
    return label if disguises or not re.fullmatch(HOST, shown) else shown


@lru_cache(4096)
def host_and_domains(authority: str) -> str:
    """Three words: shop.example.com, example.com and .com."""
    labels = (host := host_of(authority)).split(".")
    return as_one_word(f"{host} {'.'.join(labels[-2:])} .{labels[-1]}") if host else ""
