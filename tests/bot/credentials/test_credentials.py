"""credentials.py is data."""

import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rhapsode.errors import SetupError
from rhapsode_bot import services
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.credentials.file import read_assignments, write_assignments

EXAMPLE = Path(__file__).parents[3] / "credentials.example.py"
ORIGINAL = """consumer_key = 'můj klíč'
consumer_secret = "příliš žluťoučký kůň"
access_token = '1-token'
access_token_secret = 'secret'
"""
fuzzed = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "credentials.py"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_original_tools_file_works(path, encoding, line_end):
    path.write_text(ORIGINAL, encoding=encoding, newline=line_end)
    credentials = read_credentials(path)
    assert services.configured(credentials) == ["x"]
    assert credentials.get("consumer_key") == "můj klíč"
    assert "1-token" not in repr(credentials)


def test_no_file_and_an_unedited_example_hold_no_credentials(path):
    assert services.configured(read_credentials(path)) == []
    shutil.copy(EXAMPLE, path)
    assert services.configured(read_credentials(path)) == []
    assert set(read_assignments(path)) == {key for n in services.names() for key in services.provider(n).keys}


def test_a_key_that_looks_like_utf_7_is_left_alone(path):
    path.write_text('mastodon_token = "t-rbtt4wS4K~kZDTatZso3VEDHct0~2+xGEecmfqJp8"\n')
    assert read_credentials(path).get("mastodon_token").endswith("+xGEecmfqJp8")


def test_the_environment_overrides_the_file_unless_it_is_empty(path):
    path.write_text('"""Keys."""\nmastodon_server: str = " a "\nmastodon_token = "old"\nx_server = None')
    environment = {"RHAPSODE_MASTODON_TOKEN": "new\n", "RHAPSODE_MASTODON_SERVER": ""}
    assert read_credentials(path, environment).values == {"mastodon_server": "a", "mastodon_token": "new"}


@pytest.mark.parametrize(
    "line",
    [
        "open('ran', 'w').write('hunter2')",
        "token = open('ran', 'w').name + 'hunter2'",
        'token = f\'{open("ran", "w")}hunter2\'',
        "token = hunter2",
        "token = 'hunter2",
        "token = “hunter2”",
        "token = b'hunter2'",
        "token: 'hunter2'",
    ],
)
def test_anything_else_is_refused_unrun_and_unquoted(path, monkeypatch, line):
    monkeypatch.chdir(path.parent)
    path.write_text(f"# Keys\n{line}\n", encoding="utf-8")
    with pytest.raises(SetupError, match="line 2") as caught:
        read_credentials(path)
    assert "hunter2" not in str(caught.value)
    assert caught.value.__context__ is None
    assert not Path("ran").exists()


def test_writing_keeps_the_rest_and_makes_the_file_private(path):
    path.write_text('# Kůň\na = "ž"; b = ("1"\n  "2")  # mine\nc = "3"', encoding="utf-8")
    write_assignments(path, {"b": "new", "d": "4"})
    assert path.read_text("utf-8") == "# Kůň\na = \"ž\"; b = ('new')  # mine\nc = \"3\"\nd = '4'\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_writing_goes_through_a_link(path, tmp_path):
    path.symlink_to(tmp_path / "vault.py")
    write_assignments(path, {"a": "1"})
    assert read_assignments(tmp_path / "vault.py") == {"a": "1"}


@fuzzed
@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.text()), max_size=3))
def test_any_value_survives_being_written(path, updates):
    path.write_text("")
    expected = {}
    for update in updates:
        write_assignments(path, update)
        expected |= update
    assert read_assignments(path) == expected


@fuzzed
@given(st.text("ab='\"\\\n\0 #(;:", max_size=20))
def test_any_text_is_read_or_refused(path, text):
    path.write_text(text)
    try:
        assert all(isinstance(value, str) for value in read_assignments(path).values())
    except SetupError as error:
        assert ", line " in str(error)
