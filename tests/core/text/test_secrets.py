"""Every secret here is made up. In a case, «…» marks what must be found."""

import random
import string

import pytest

from digits import NO_PHONE_NUMBERS, PHONE_NUMBERS
from rhapsode.text.secrets import Kind, find

# In two parts, so that scanners of repositories do not take them for real ones.
GITHUB = "ghp" + "_x7Kq2mVb9TzL"
AMAZON = "AKIA" + "Q7XKM2VB9TZLW4RD"
BLOCK = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEowIBAAKCAQEAx7Kq2mVb\nab==\n-----END RSA PRIVATE KEY-----"

CASES = {
    Kind.KEY: [
        f"Oops, «{GITHUB}» was in the log.",
        f"«{AMAZON}»",
        f"Here:\n«{BLOCK}»\nThanks.",
        "My key is «sk-test-4f9a8b», keep it.",
        "Use «9f86d081884c7d659a2feaa0c55ad015».",
        "«123e4567-e89b-12d3-a456-426614174000»",
        "Try «k3vq-7mzt-a2xw-p5nd» on the app.",
        "api_key = '«turnips99»'",
        "export SHOP_SECRET=«turnips»",
        "Authorization: Bearer «abcdef123»",
        "My API key is «abcdefghijklmnop».",
        "API key «8f3a9c2e71»",
        "So «sk-proj-abcdefghijklmnopqrst» it is.",
        "İİİ token: «abcdef123»",
    ],
    Kind.PASSWORD: [
        "My password is «swordfish.» Do not tell.",
        "Password: «correct horse battery staple»\nUser: wren",
        "password:\n«swordfish»",
        "The wifi password for the back office is «Turnip!»",
        "I changed my password to «swordfish»",
        "Log in with password «hunter2» today.",
        "The password, if you must know, remains «Tr0ub4dor&3».",
        'Say the password "«open sesame»" twice.',
        "«hunter2» is my password",
        "DB_PASSWORD=«swordfish»",
        "user: wren pass: «hunter2»",
        "My password is «the blue horse»",
        "User wren, password «swordfish».",
        "The pass is «hunter22»",
        "pass = «hunter22»",
        "my login is bob / «hunter22»",
        "pw: «swordfish»",
        "Heslo je «mečoun»",
        "My PIN is «4821», and so on.",
        "The door code: «1984»",
    ],
    Kind.ACCOUNT: [
        "Pay «GB82 WEST 1234 5698 7654 32» by noon.",
        "Pay «DE89370400440532013000».",
        "pay «de89 3704 0044 0532 0130 00» now",
        "It starts «DE89 3704 00» and",
        "My account number is «31926819».",
        "Sort code «60-16-13».",
        "Pošli to na «19-2000145399/0800».",
        "Quote «483920175648» to them.",
    ],
    Kind.CARD: [
        "Use «4111 1111 1111 1111» for it.",
        "«4111-1111-1111-1112»",
        "«４１１１\xa01111\xa01111\xa01111»",
        "«5555555555554444»",
        "«3782 822463 10005»",
        "and «4539 1488» was",
        "The card ending in «4821» is mine.",
    ],
    Kind.IDENTITY: [
        "It is «078-05-1120».",
        "«QQ 12 34 56 C»",
        "Mám «780123/3540».",
        "Passport no. «X1234567» ran out.",
        "SSN: «078051120»",
        "«12345678Z»",
    ],
    Kind.PHONE: ["Call me on «91 23 45 67»."],
    Kind.EMAIL: ["Write to «wren@home.example»."],
    Kind.LINK: [
        "See «bit.ly/3abcDE».",
        "(«youtu.be/abc?t=1»)",
        "It is on «example.com», or was.",
        "«shop.example.co.uk»",
        "«Example.ORG»",
        "So...«bit.ly/3abcDE»",
        "«https://example.org/a»!",
        "«example.it:8080»",
        "«example[.]com/a»",
        "Mail «wren at example dot com».",
        "It is at «192.0.2.17:8080/admin».",
    ],
    Kind.ADDRESS: [
        "Come to «221B Baker Street, London NW1 6XE» at six.",
        "«742 Evergreen Terrace» is sold.",
        "«12 N. Main St., Apt 4, Springfield, IL 62704»",
        "«2001 Maple Street, Dayton»",
        "«27 MILL ROAD»",
        "it was «12 oak lane», i think",
        "«350 W 42nd St»",
        "i live at «42 elm street» now",
        "We are at «1984 Orchard Way» all day.",
        "Find «4 Privet Drive, Little Whinging».",
        "My address is «17 Greenacres».",
        "Write to «PO Box 123».",
        "«Hauptstraße 12, 10115 Berlin»",
        "Au «12 rue de la Paix».",
        "«Calle Mayor 5»",
        "Jsem na «Dlouhá 12, 110 00 Praha».",
        "«Vinohradská 1234/56»",
        "I am here: «50.08751, 14.42131»",
    ],
}


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in CASES for case in CASES[kind]])
def test_a_secret_is_found_whole(kind, case):
    text = case.replace("«", "").replace("»", "")
    assert find(text) == [(case.index("«"), case.index("»") - 1, kind)]


@pytest.mark.parametrize("text", PHONE_NUMBERS)
def test_phone_numbers_are_found(text):
    assert [secret.kind for secret in find(text)] == [Kind.PHONE]


@pytest.mark.parametrize(
    "text",
    [
        *NO_PHONE_NUMBERS,
        "Node.js, Vue.js/React, ASP.NET, run.py, README.md and data.table/dplyr",
        "Python 3.11.4, v1.2.3.4, 4.0.30.1 and R 0.4.3.9000 on x86_64-pc-linux-gnu",
        "In 2016 2017 2018 2019, and FY19 2020 2021, at 2024-05-12T10:30:00Z",
        "12. And he went into the Street called Straight. See John 3:16, 1 Kings 2:3.",
        "11 And The Way was long",
        "It was the end.it was late",
        "ISBN 9780306406157",
        "I forgot my password again. The password is too long, and passwords are a pain.",
        "I use a password manager, 1Password: it is fine.",
        "Get a password manager. The key: 2019-2020 was dry, and my API key is missing.",
        "The secret is patience, and the key is practice.",
        "#ThisIsMyLifeNow #StarWarsEpisode7TheForceAwakens getElementsByClassName scale_x_log10_continuous",
        "A state-of-the-art, once-in-a-lifetime, well-made-long-life sk-learn model",
        "3 Supreme Court judges took a 2 day road trip at 5 miles an hour.",
        "The 2008 Wall Street crash, the dot com years and the 2019 Abbey Road remix",
        "My account is 10 years old, and I got a card in 2019.",
    ],
)
def test_ordinary_text_stays(text):
    assert find(text) == []


@pytest.mark.parametrize(
    "alphabet",
    [string.ascii_letters + string.digits + extra for extra in ("", "+/", "_-")]
    + ["0123456789abcdef", string.ascii_lowercase + string.digits],
)
def test_keys_of_no_known_issuer_are_found(alphabet):
    rng = random.Random(0)
    keys = ["".join(rng.choices(alphabet, k=rng.choice([32, 40, 64]))) for _ in range(200)]
    assert sum(find(f"So {key} it is")[:1] == [(3, 3 + len(key), Kind.KEY)] for key in keys) >= 198


def test_secrets_come_in_order_from_any_line():
    text = "Plain.\n" * 3 + "See bit.ly/a or 078-05-1120.\nPlain.\npassword: example.com/a b"
    assert [text[start:end] for start, end, _ in find(text)] == ["bit.ly/a", "078-05-1120", "example.com/a b"]
