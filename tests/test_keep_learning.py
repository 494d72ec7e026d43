"""The manual's cron line, from a timeline to a running daemon's posts."""

import re
import subprocess
import sys
from itertools import islice, product
from pathlib import Path

from bots import process, wait_for, write_config
from servers import MastodonServer, write_credentials
from servers.social import Social

MANUAL = Path(__file__).resolve().parent.parent / "docs/models.md"


def posts_about(*things):
    parts = product(["The", "That", "Our", "This"], things, ["saw", "left", "found"], things, things)
    return ["{} {} {} the {} and the {} today.".format(*each) for each in islice(parts, 0, None, 5)]


def test_the_cron_line_teaches_a_running_daemon_new_posts(tmp_path, model_path):
    [line] = re.findall(r"(?m)^[\d* ]+(cd .*--update)$", MANUAL.read_text("utf-8"))
    (tmp_path / "models").mkdir()
    (tmp_path / "models/me.h5").write_bytes(model_path.read_bytes())
    (tmp_path / ".venv").symlink_to(sys.prefix)
    with Social() as social, MastodonServer() as mastodon:
        social.add(*posts_about("kettle", "bicycle", "zebra", "piano"))
        line = line.replace("~/rhapsode", ".").replace(
            "@you@example.social", f"@wren@a.example --server {social.url}"
        )
        line += " --encoding onehot --width 48 --epochs 12 --learning-rate 0.02"
        write_credentials(tmp_path, mastodon)
        write_config(tmp_path, model="models/me.h5", every="2s", post_to=["mastodon"])
        with process(tmp_path, "run"):
            wait_for(lambda: mastodon.texts)
            assert "today" not in mastodon.texts[0]
            before = len(mastodon.texts)
            subprocess.run(["sh", "-c", line], cwd=tmp_path, check=True)
            assert len(mastodon.texts) > before
            wait_for(lambda: re.search("kettle|bicycle|zebra|piano", mastodon.texts[-1]))
