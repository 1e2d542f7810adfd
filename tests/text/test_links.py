import pytest

from tests.support import html, mail, tokens

TARGET = "https%3A%2F%2Fshop.example.com%2Fx"
REDIRECTS = [
    f"https://nam02.safelinks.protection.outlook.com/?url={TARGET}&data=05",
    "https://urldefense.com/v3/__https://shop.example.com/x__;!!AbC$",
    "https://urldefense.proofpoint.com/v2/url?u=https-3A__shop.example.com_x&d=Dw",
    f"https://www.google.co.uk/url?sa=t&q={TARGET}",
    "https://www.google.com/amp/s/shop.example.com/x",
    "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fl.facebook.com%2Fl.php%3Fu%3D"
    + TARGET.replace("%", "%25"),
]


def hosts(message):
    return {token.removeprefix("link:") for token in tokens(message) if token.startswith("link:")}


@pytest.mark.parametrize(
    "markup",
    [
        *(
            f'<a href="{address}">x</a>'
            for address in [
                "//shop.example.com/x",
                "shop.example.com/x",
                " HTTP:\\\\shop.example.com",
                "http:shop.example.com",
                "http://shop.exa\nmple.com",
                "http://%73hop.example.com/",
                *REDIRECTS,
            ]
        ),
        '<form action="http://shop.example.com/"></form>',
        '<table background="http://shop.example.com/x.png"></table>',
        '<table src="#" background="http://shop.example.com/x.png"></table>',
        '<meta http-equiv="Refresh" content="0; url=http://shop.example.com/">',
        '<svg><a xlink:href="http://shop.example.com/">x</a></svg>',
    ],
)
def test_a_link_names_where_it_leads(markup):
    assert hosts(html(markup)) == {"shop.example.com", "example.com", ".com"}


def test_a_providers_wrapping_of_plain_text_changes_nothing():
    assert tokens(mail(f"See {REDIRECTS[0]} now")) == tokens(
        mail("See https://shop.example.com/x now")
    )


def test_an_unknown_redirect_names_both_ends():
    assert {"shop.example.com", "a.example"} <= hosts(mail(f"http://a.example/?url={TARGET}"))


@pytest.mark.parametrize("address", ["index.html", "#top", "cid:a.b@c.example", "img/a.png"])
def test_what_is_no_address_has_no_host(address):
    assert not hosts(html(f'<a href="{address}">x</a>'))


def test_punycode_is_read_as_shown_unless_it_imitates():
    assert hosts(mail("http://xn--caf-dma.example/")) == hosts(mail("http://café.example/"))
    imitation = "b\u0430nk.example".encode("idna").decode()
    assert imitation in hosts(mail(f"http://{imitation}/"))
