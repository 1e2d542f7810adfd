import random

import pytest

from spamnb.arrays import GROUP_SHIFT, UNSEEN
from spamnb.text.spelling import spellings_of
from spamnb.text.tokens import Words
from tests.support import html, identified, mail, mail_of, tokens


def disguises(found):
    return {token for token in found if token.startswith(("disguise:", "hidden:"))}


@pytest.mark.parametrize(
    "word",
    [
        "vi\u200bag\u200dra",
        "via\u00adgra",
        "via&shy;g&#x200b;ra",
        "ｖｉａｇｒａ",
        "𝐯𝐢𝐚𝐠𝐫𝐚",
        "v\u0456\u0430gr\u0430",
        "VI\u0410GR\u0391",
        "\u202eargaiv\u202c",
        "<bdo dir=rtl>argaiv</bdo>",
        '<span style="direction:rtl;unicode-bidi:bidi-override">argaiv</span>',
        "vi<span style='font-size:0'>xx</span>agra",
        "vi<b>ag</b>ra",
        "vi<!-- x -->agra",
        "via<pq></pq>gra",
        "via<br hidden>gra",
        "vi<unknown></unknown>agra",
        "vi<span style='display:none'>xx</span>agra",
    ],
)
def test_a_disguise_hides_nothing_and_is_a_token(word):
    found = tokens(html(f"<p>buy {word} now</p>"))
    assert disguises(found)
    assert found - disguises(found) == tokens(html("<p>buy viagra now</p>"))


def test_greek_capitals_whose_small_forms_differ():
    assert "you money" in tokens(mail("\u03a5OU \u039cO\u039dEY"))


def test_entities():
    assert tokens(html("&#118;&#x69;agra caf&eacute;")) == tokens(html("viagra café"))


def test_real_russian_and_greek_stay_as_they_are():
    found = tokens(mail("Сор оса мой iPhone και το καλά"))
    assert {"сор", "оса", "мой", "iphone", "και", "το", "καλά"} <= found
    assert not disguises(found)


@pytest.mark.parametrize(
    ("text", "part"),
    [("请开免费发票给我", "免 费"), ("これは無料です", "無 料"), ("รับเงินฟรีทันที", "ฟ รี")],
)
def test_scripts_without_spaces(text, part):
    assert part in tokens(mail(text))


@pytest.mark.parametrize(
    "markup", ["<br>", "</p><p>", "</div>\n<DIV>", "</td><td>", "<li>", "</h1>", "<nav>"]
)
def test_blocks_part_words(markup):
    found = tokens(html(f"<table><td><h1><div>alpha{markup}beta"))
    assert {"alpha", "beta"} <= found
    assert not disguises(found)


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="display:none">{}</div>',
        '<div style="color:red; DISPLAY : None !important"><p>{}</p></div>',
        '<span style="font-size:0">{}</span>',
        '<font style="font-size: 0.0px"><b>{}</b></font>',
        '<p style="visibility:hidden">{}</p>',
        '<p style="opacity:0">{}</p>',
        '<div style="max-height:0;overflow:hidden">{}</div>',
        '<div style="width:0;height:0">{}</div>',
        "<div hidden>{}</div>",
        '<style>.a, .b {{ display: none }}</style><div class="b">{}</div>',
        '<style><!-- @charset "utf-8"; font.b/**/{{font-size:0}}--></style><font class=b>{}</font>',
        '<p style="opacity:.0">{}</p>',
        '<p style="font:normal 0px Arial"><span class=z>{}</span></p>',
        "<style>@media screen{{.a{{display:none}}}}</style><p class=a>{}</p>",
        "<style>#c{{display:none}} .b{{display:block}}</style><p class=b id=c>{}</p>",
        "<style>b.a{{display:none}}</style><B class=a>{}</B>",
        '<span style="display:block;height:0;overflow:hidden">{}</span>',
        '<div style="display:flex;height:0;overflow:hidden">{}</div>',
        '<style>p{{font-family:arial}}</style><div style="font-size:0"><p>{}</p></div>',
        '<style>.a{{opacity:0}} .b{{display:block}}</style><p class="a b">{}</p>',
        '<style>.a{{display:none!important}}</style><p class=a style="display:block">{}</p>',
        "<!doctype html><style>.A{{display:none}} .a{{display:none}}</style><p class=a>{}</p>",
        '<div style="color:#fff">{}</div>',
        '<font color="FEFEFE"><b>{}</b></font>',
        '<p style="color:rgba(0, 0, 0, 0)">{}</p>',
        '<p style="color:hsl(0 0% 100%)">{}</p>',
        '<table bgcolor=navy><tr><td><p style="color:#000084">{}</p></td></tr></table>',
        '<div style="background:black"><p>{}</p></div>',
        "<style>.a{{color:white}}</style><p class=a>{}</p>",
        "<style>div .a{{display:none}}</style><div><p class=a>{}</p></div>",
        '<div style="position:absolute;left:-9999px">{}</div>',
        '<div style="margin-top:-200em">{}</div>',
        '<div style="position:absolute;clip:rect(0, 0, 0, 0)">{}</div>',
        '<div style="font-size:2px">{}</div>',
        '<div style="opacity:0.01">{}</div>',
        "<noembed>{}</noembed>",
        "<template>{}</template>",
        "<iframe>{}</iframe>",
        "<style>{}</style>",
        "<script>{}</script>",
        "<!-- {} -->",
    ],
)
@pytest.mark.parametrize("layout", ["", "<br>" * 50], ids=["small", "large"])
def test_hidden_text_is_not_read_and_uses_no_room(hidden, layout):
    padding = hidden.format("meeting agenda " * 400)
    found = tokens(html(f"{padding}<p>cheap pills</p>{padding}{layout}"))
    assert found - disguises(found) == tokens(html("<p>cheap pills</p>"))


@pytest.mark.parametrize(
    "shown",
    [
        '<div style="font-size:0"><p style="font-size:14px">needle</p></div>',
        '<p style="font-size:0.9em;opacity:0.8;line-height:0;text-decoration:none">needle</p>',
        '<style>@media print { .a { display:none } }</style><p class="a">needle</p>',
        '<p style="display:none;display:block">needle</p>',
        '<p style="visibility:hidden"><b style="visibility:visible">needle</b></p>',
        '<p hidden style="display:block">needle</p>',
        "<style>.a{display:none} .a{display:block}</style><p class=a>needle</p>",
        "<style media=print>.a{display:none}</style><p class=a>needle</p>",
        '<style>.a{font-size:0}</style><div class=a><p style="font-size:16px">needle</p></div>',
        '<a title="<!--">needle</a>' + "<p>x</p>" * 15_000,
        '<style>p{font-size:14px}</style><div style="font-size:0"><p>needle</p></div>',
        '<style>.a{display:none} .b{display:block}</style><div class="a b">needle</div>',
        '<span style="height:0;overflow:hidden">needle</span>',
        '<table><tr><td style="height:0;overflow:hidden">needle</td></tr></table>',
        "<style>.a{display:none} @media (width>9px){.a{display:block}}</style><p class=a>needle",
        '<span style="float:none;height:0;overflow:hidden">needle</span>',
        '<section style="background:#123;color:#fff">needle',
        "<body bgcolor=black text=white><p><font color=white>needle</font></p>",
        '<table><tr><td background=x.png><p style="color:#fff">needle</p></td></tr></table>',
        '<style>.a{background:#000}</style><div class=a><p style="color:#fff">needle</p></div>',
        '<div style="color:#fff"><a href=x>needle</a></div>',
        '<div style="color:#fff"><p style="color:#333">needle</p></div>',
        '<p style="color:#ccc">needle</p>',
        '<p style="left:-9999px">needle</p>',
        '<div style="margin-left:-9999px"><p style="margin-left:9999px">needle</p></div>',
        "<style>.a{display:none} main p.a{display:block}</style><main><p class=a>needle",
        "<style>.a{display:none} p[id]{display:block}</style><p class=a id=b>needle",
        "<style>table .a{display:none}</style><table></table><p class=a>needle",
        '<style>.a{display:block!important}</style><p class=a style="display:none">needle',
        '<style>p{display:block!important}</style><p style="display:none">needle',
        "<style>.a{display:block}</style><p class=a hidden>needle",
        '<a style="display:none">x<a>needle',
        '<b style="display:none"><p>x</b> needle',
        "<html><body></body></html>needle",
        '<html hidden><body style="display:none">needle',
        '<img style="display:none" src="x">needle',
    ],
)
def test_text_that_shows_is_read(shown):
    assert "needle" in tokens(html(shown))
    assert "needle" in tokens(html("<br>" * 50 + shown.replace("needle", "needle, " * 40)))


@pytest.mark.parametrize("filler", ["&zwnj;&nbsp;" * 900, f"Hi,{' ' * 1000}you", "-" * 1000])
@pytest.mark.parametrize("style", ["color:white", "font-size:0", "opacity:0"])
def test_filler_does_not_keep_padding_from_being_found(filler, style):
    filler = f"<p>{filler}</p>" + "<br>" * 50
    padding = f'<p style="{style}">' + "a meeting, " * 50 + "</p>"
    assert "meeting" not in tokens(html(f"{filler}{padding}<p>cheap pills</p>{filler}"))


@pytest.mark.parametrize("seed", range(20))
def test_hidden_lines_are_found_wherever_they_stand_in_a_large_page(seed):
    lines = ["<p>Buy our cheap pills.</p>"] * 60
    lines.insert(random.Random(seed).randrange(40), '<p style="font-size:0">a meeting</p>')
    assert "meeting" not in tokens(html("".join(lines)))


def test_hidden_words_count_only_against_a_mail():
    words = Words([mail_of(html("<p hidden>meeting</p>"))], plain=False)
    spellings = spellings_of(words, words.tokens.hashes)
    groups = {name: token >> GROUP_SHIFT for token, (name, _) in spellings.items()}
    assert groups["hidden:meeting"] == UNSEEN


def test_the_words_for_an_image_are_read_only_in_place_of_text():
    assert "needle" in tokens(html('<img alt="needle" src=x> Unsubscribe'))
    assert "needle" not in tokens(html('<img alt="needle" src=x>' + "Buy our pills. " * 9))


@pytest.mark.parametrize("padding", [" ", "\n", "&nbsp;", "&zwnj;\u00a0", "<i></i>", "<br>"])
def test_blank_padding_uses_no_room(padding):
    blank = padding * 30_000
    assert "cheap pills" in tokens(html(f"{blank} cheap pills {blank}"))


def salad(words, seed=0):
    chance = random.Random(seed)
    return " ".join(
        "".join(chance.choices("bcdfghk", k=chance.randint(3, 9))) for _ in range(words)
    )


def test_word_salad_uses_no_room():
    pitch = "Buy cheap pills, at a price to suit you. " * 3 + "Order today"
    found = tokens(mail(f"{salad(2000)} {pitch} {salad(2000, 1)}"))
    assert tokens(mail(pitch)) <= found
    assert len(found - tokens(mail(pitch))) < 150


@pytest.mark.parametrize("word", ["встреча", "회의에서", "meeting, at"])
def test_long_prose_is_no_salad(word):
    assert "needle" in tokens(mail(f"{word} " * 50 + "needle " + f"{word} " * 50))


def test_many_link_hosts_are_no_salad():
    found = tokens(mail(" ".join(f"http://host{number}.example.com/" for number in range(99))))
    assert "link:host50.example.com" in found


def test_link_hosts_wherever_they_stand():
    filler = "word " * 2000
    text = f"{filler} HTTP://One.Example.com/x www.two.example.org {filler}"
    anchor = '<a href="https://bank.example@three.example.net:80/">x</a>'
    found = tokens(html(f"{text}<div hidden>{anchor}</div>{filler}"))
    hosts = ("one.example.com", "example.com", "www.two.example.org", "three.example.net")
    assert {f"link:{host}" for host in hosts} <= found
    assert "link:bank.example" not in found


@pytest.mark.parametrize(
    "header",
    "X-Spamnb X-Spam-Status X-Bogosity X-Rspamd-Score X-Gmail-Labels Status X-Keywords"
    " X-Mozilla-Status X-Microsoft-Antispam Content-Length X-UID".split(),
)
def test_verdicts_and_status_are_no_tokens(header):
    assert tokens(mail(headers=f"{header}: yes\n")) == tokens(mail())


@pytest.mark.parametrize(
    "tag",
    "***SPAM***|[Spam]|[SUSPECTED SPAM]|{Spam?}|*****SPAM(7.1)*****|SPAM-HIGH:|[Bulk]".split("|"),
)
@pytest.mark.parametrize("prefixes", ["", "Re: ", "AW: [club] Fwd: ", "[EXTERNAL] "])
def test_a_verdict_in_the_subject_is_no_token(prefixes, tag):
    plain, tagged = mail(subject=f"{prefixes}hi"), mail(subject=f"{prefixes}{tag} hi")
    assert tokens(tagged) == tokens(plain)
    assert identified(tagged).identity == identified(plain).identity


@pytest.mark.parametrize("subject", ["Spam: a history", "why [spam] again", "Re: spam filters"])
def test_a_subject_about_spam_is_read(subject):
    assert "subject:spam" in tokens(mail(subject=subject))


def test_header_words_are_marked_and_long_words_differ():
    found = tokens(mail("a" * 20 + "x" + "a" * 20 + " " + "a" * 41, "hi there", "X-Mailer: Zed\n"))
    assert {"subject:hi there", "x-mailer:zed", "a" * 41, "a" * 20 + "x" + "a" * 20} <= found
