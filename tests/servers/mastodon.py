"""A Mastodon server with one account."""

import html
import re

from servers.base import Answer, Server, iso

_ACCOUNT_ID = "7"


class MastodonServer(Server):
    name = "mastodon"
    post_path = "/api/v1/statuses"
    refusal_status = 422

    def __init__(self):
        super().__init__()
        self.token = "mastodon-token-5e8a1c"
        self.code = "mastodon-code-90b2"
        self.username = "kjv"
        self.app = "My bot"  # The name of the token's application.
        self.scopes = ["read", "write"]
        self.marked_as_bot = True
        self.max_characters = 500
        self.rules = ["Mark automated accounts as bots."]
        self.instance_v2 = True
        self.repeated_key_is_500 = False
        self.ignored_params = set()  # Such as "since_id".
        self.notifications = []  # Oldest first.
        self._by_key = {}
        self._parents = {}

    @property
    def credentials(self):
        return {"mastodon_server": self.url, "mastodon_token": self.token}

    @property
    def statuses(self):
        return self.posts

    def mention(
        self, text, author="ann@example.org", *, bot=False, bio="", reply_to=None, filtered=False, **fields
    ):
        """Someone writes to the bot. `fields` go into their post, whose id is returned."""
        with self._lock:
            number = self.new_id()
            self._parents[number] = reply_to
            account = {"id": f"id-{author}", "acct": author, "bot": bot, "note": render(bio), "fields": []}
            status = {
                "id": number,
                "created_at": iso(self.now()),
                "in_reply_to_id": reply_to,
                "visibility": "public",
                "content": render(f"@{self.username} {text}"),
                "account": account,
                "mentions": [{"id": _ACCOUNT_ID}],
                **fields,
            }
            item = {"id": self.new_id(), "type": "mention", "account": account, "status": status}
            self.notifications.append(item | ({"filtered": True} if filtered else {}))
            return number

    def error(self, status, words):
        return Answer(status, {"error": words})

    def rate_limit_headers(self, reset):
        return {"X-RateLimit-Limit": 300, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": iso(reset)}

    def route(self, request):
        if answer := self._open_route(request):
            return answer
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return self.error(401, "The access token is invalid")
        match request.path.split("/")[3:]:
            case ["accounts", "verify_credentials"]:
                return Answer(body=self._account())
            case ["accounts", number, "statuses"] if number == _ACCOUNT_ID:
                return self._page(request, self.posts, lambda post: post.id, self._status)
            case ["notifications"]:
                everything = request.params.get("include_filtered") == "true"
                shown = [item for item in self.notifications if everything or not item.get("filtered")]
                return self._page(request, shown, lambda item: item["id"], dict)
            case ["statuses"] if request.method == "POST":
                return self._post(request)
            case ["statuses", number]:
                return self._one(request, number)
            case ["apps", "verify_credentials"]:
                return Answer(body={"name": self.app, "scopes": self.scopes})
            case ["statuses", number, "context"]:
                return Answer(body={"ancestors": self._ancestors(number), "descendants": []})
        return self.error(404, "Record not found")

    def _one(self, request, number):
        status = self._statuses().get(number)
        found = self.remove(number) if request.method == "DELETE" else status
        return Answer(body=status) if found else self.error(404, "Record not found")

    def _open_route(self, request):
        match request.path:
            case "/api/v2/instance" if self.instance_v2:
                statuses = {"max_characters": self.max_characters, "characters_reserved_per_url": 23}
                return Answer(body={"version": "4.6.4", "configuration": {"statuses": statuses}})
            case "/api/v1/instance":
                return Answer(body={"version": "3.0.0", "max_toot_chars": self.max_characters})
            case "/api/v1/instance/rules":
                return Answer(body=[{"id": str(n), "text": text} for n, text in enumerate(self.rules)])
            case "/api/v1/apps":
                return Answer(body={"id": "1", "client_id": "app-id", "client_secret": "app-secret-77c1"})
            case "/oauth/token" if request.params.get("code") == self.code:
                return Answer(body={"access_token": self.token, "scope": request.params["scope"]})
            case "/oauth/token":
                return self.error(400, "invalid_grant")
            case "/.well-known/oauth-authorization-server" | "/api/v2/instance":
                return self.error(404, "Not found")
        return None

    def _post(self, request):
        key, params = request.headers.get("idempotency-key", ""), request.params
        if key in self._by_key and not self.accept_duplicates:
            if self.repeated_key_is_500:
                return self.error(500, "Internal server error")
            return Answer(body=self._status(self._by_key[key]))
        text, warning = params.get("status", ""), params.get("spoiler_text", "")
        if not 0 < len(re.sub(r"https?://\S+", "x" * 23, text)) <= self.max_characters - len(warning):
            return self.error(422, "Validation failed: Text is empty or too long")
        reply_to = params.get("in_reply_to_id", "")
        if reply_to and reply_to not in self._parents:
            return self.error(404, "The post you are trying to reply to does not appear to exist.")
        visibility = params.get("visibility", "public")
        post = self.store(text, key=key, visibility=visibility, content_warning=warning, reply_to=reply_to)
        post.app = self.app
        self._parents[post.id] = reply_to
        if key:
            self._by_key[key] = post
        return Answer(body=self._status(post))

    def _page(self, request, items, number_of, show):
        params = {name: value for name, value in request.params.items() if name not in self.ignored_params}
        low, high = int(params.get("since_id", 0)), int(params.get("max_id", 10**18))
        chosen = [item for item in reversed(items) if low < int(number_of(item)) < high]
        return Answer(body=[show(item) for item in chosen[: min(int(params.get("limit", 20)), 40)]])

    def _ancestors(self, number):
        above = []
        while number := self._parents.get(number):
            above.insert(0, self._statuses().get(number, {"id": number}))
        return above

    def _statuses(self):
        theirs = [item["status"] for item in self.notifications if "status" in item]
        return {status["id"]: status for status in [*map(self._status, self.posts), *theirs]}

    def _account(self):
        return {
            "id": _ACCOUNT_ID,
            "username": self.username,
            "acct": self.username,
            "bot": self.marked_as_bot,
        }

    def _status(self, post):
        return {
            "id": post.id,
            "created_at": iso(post.time),
            "in_reply_to_id": post.reply_to or None,
            "spoiler_text": post.content_warning,
            "visibility": post.visibility,
            "url": f"{self.url}/@{self.username}/{post.id}",
            "content": render(post.text),
            "reblog": None,
            "application": {"name": post.app, "website": None},
            "account": self._account(),
        }


def render(text):
    """HTML as Mastodon makes it: links split over spans, and mentions without their server."""

    def markup(match):
        if link := match["link"]:
            scheme, rest = link.split("://", 1)
            spans = f'<span class="invisible">{scheme}://</span><span class="ellipsis">{rest[:30]}</span>'
            return f'<a href="{link}">{spans}<span class="invisible">{rest[30:]}</span></a>'
        return f'<a href="#" class="mention">{match["sign"]}<span>{match["name"]}</span></a>'

    pattern = r"(?P<link>https?://\S+)|(?<![\w&])(?P<sign>[@#])(?P<name>\w+)(?:@[\w.]*\w)?"
    paragraphs = re.sub(pattern, markup, html.escape(text)).split("\n\n")
    return "".join("<p>" + paragraph.replace("\n", "<br />") + "</p>" for paragraph in paragraphs)
