"""An account's public timeline."""

from servers.base import Answer, Server

DID = "did:plc:wren"
WHEN = "2024-03-01T10:00:{:02}.000Z"


class Social(Server):
    """What Mastodon and Bluesky show to a stranger, two posts a page."""

    def __init__(self):
        super().__init__()
        self.bio, self.feed = "I like tea.", []

    def add(self, *texts, status=(), record=(), item=()):
        for text in texts:
            self.feed.insert(0, (len(self.feed) + 1, text, dict(status), dict(record), dict(item)))

    def route(self, request):
        if request.path == "/api/v1/accounts/lookup" and request.params["acct"] == "wren":
            return Answer(body={"id": "7", "username": "wren", "note": f"<p>{self.bio}</p>"})
        if request.path == "/xrpc/app.bsky.actor.getProfile" and request.params["actor"] == "wren.example":
            return Answer(
                body={"did": DID, "handle": "wren.example", "description": self.bio.replace("<b>", "")}
            )
        before = int(request.params.get("max_id") or request.params.get("cursor") or 999)
        page = [post for post in self.feed if post[0] < before][:2]
        if request.path == "/api/v1/accounts/7/statuses":
            return Answer(body=[self.status(*post) for post in page])
        if request.path == "/xrpc/app.bsky.feed.getAuthorFeed":
            cursor = {"cursor": str(page[-1][0])} if page else {}
            return Answer(body={"feed": [self.item(*post) for post in page], **cursor})
        return Answer(404, {"error": "Not found"})

    def status(self, number, text, status, *_):
        fields = {"id": str(number), "created_at": WHEN.format(number % 60), "content": f"<p>{text}</p>"}
        return fields | {"visibility": "public", "spoiler_text": "", "reblog": None} | status

    def item(self, number, text, _, record, item):
        record = {"$type": "app.bsky.feed.post", "text": text, "createdAt": WHEN.format(number % 60)} | record
        post = {
            "uri": f"at://{DID}/app.bsky.feed.post/{number}",
            "cid": "c",
            "indexedAt": WHEN.format(number % 60),
        }
        return {"post": post | {"author": {"did": DID, "handle": "wren.example"}, "record": record}} | item
