"""A Bluesky server with one account."""

import base64
import json
import math
import re
import time
from datetime import datetime, timedelta

from servers.base import Answer, Server, iso

DID = "did:plc:kjvkjvkjvkjvkjvkjvkjvkjv"
_CID = "bafyreie5737gdxlw5i64vzichcalba3z2v5n6icifvx5xytvske7mr3hpm"
_TID = re.compile("[234567a-j][234567a-z]{12}")
_ERRORS = {400: "InvalidRequest", 401: "AuthenticationRequired", 429: "RateLimitExceeded"}


class BlueskyServer(Server):
    name = "bluesky"
    post_path = "/xrpc/com.atproto.repo.createRecord"

    def __init__(self):
        super().__init__()
        self.handle = "kjv.example.org"
        self.password = "blue-sky0-pass-w0rd"
        self.marked_as_bot = True
        self.home = self.url  # The server that the account's DID document names.
        self.logins = 0
        self.token_life = 7200  # In seconds. The client renews one that has under 15 minutes left.
        self.tokens = set()  # Clear it to end every login.
        self.notifications = []  # Oldest first.

    @property
    def credentials(self):
        return {"bluesky_handle": self.handle, "bluesky_password": self.password, "bluesky_server": self.url}

    def mention(self, text, author="ann.example.org", *, bot=False, bio="", reply_to=None, **changes):
        """Someone writes to the bot, under the root post `reply_to` if given. Returns their post's URI.

        With `reason="reply"` they do not name the bot. `changes` go into the notification.
        """
        with self._lock:
            did = f"did:plc:{author.replace('.', '')}"
            uri, moment = f"at://{did}/app.bsky.feed.post/{self.new_id()}", self.now()
            if self.notifications:
                last = datetime.fromisoformat(self.notifications[-1]["indexedAt"])
                moment = max(moment, last + timedelta(milliseconds=1))
            record = {
                "$type": "app.bsky.feed.post",
                "text": f"@{self.handle} {text}",
                "createdAt": iso(moment),
            }
            if reply_to:
                record["reply"] = {place: {"uri": reply_to, "cid": _CID} for place in ("root", "parent")}
            labels = [{"src": did, "uri": did, "val": "bot", "cts": iso(moment)}] if bot else []
            profile = {"did": did, "handle": author, "description": bio, "labels": labels}
            item = {"uri": uri, "cid": _CID, "author": profile, "record": record, "indexedAt": iso(moment)}
            self.notifications.append(item | {"reason": "mention", "isRead": False} | changes)
            self.notifications.sort(key=lambda item: item["indexedAt"])
            return uri

    def store(self, text, time=None, **details):
        with self._lock:
            post = super().store(text, time, **details)
            post.key = post.key or post.id
            post.id = f"at://{DID}/app.bsky.feed.post/{post.key}"
            return post

    def error(self, status, words, name=""):
        return Answer(status, {"error": name or _ERRORS.get(status, "InternalServerError"), "message": words})

    def rate_limit_headers(self, reset):
        return {"RateLimit-Remaining": 0, "RateLimit-Reset": math.ceil(reset.timestamp())}

    def route(self, request):
        method, params = request.path.rpartition(".")[2], request.params
        if method == "createSession":
            return self._log_in(params)
        if method == "resolveHandle":
            return self._resolve(params)
        if request.path == f"/{DID}":  # As the directory of DIDs.
            home = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer", "serviceEndpoint": self.home}
            return Answer(body={"id": DID, "alsoKnownAs": [f"at://{self.handle}"], "service": [home]})
        if request.headers.get("authorization", "").removeprefix("Bearer ") not in self.tokens:
            return self.error(400, "Token has expired", "ExpiredToken")
        routes = {
            "refreshSession": lambda _: self._session(),
            "getSession": lambda _: Answer(body={"did": DID, "handle": self.handle}),
            "createRecord": self._create,
            "getRecord": self._get,
            "listRecords": self._list,
            "deleteRecord": self._delete,
            "listNotifications": self._notifications,
        }
        return routes[method](params) if method in routes else self.error(501, "Method not implemented")

    def _log_in(self, params):
        if (params["identifier"], params["password"]) != (self.handle, self.password):
            return self.error(401, "Invalid identifier or password")
        self.logins += 1
        return self._session()

    def _session(self):
        tokens = {"accessJwt": self._token(self.token_life), "refreshJwt": self._token(90 * 86400)}
        return Answer(body={"did": DID, "handle": self.handle, **tokens})

    def _token(self, life):
        claims = {"sub": DID, "exp": int(time.time()) + life, "jti": self.new_id()}
        parts = (json.dumps({"alg": "HS256"}), json.dumps(claims), "signature")
        token = ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
        self.tokens.add(token)
        return token

    def _create(self, params):
        key, record = params.get("rkey", ""), params["record"]
        if not _TID.fullmatch(key) or len(record["text"]) > 300:
            return self.error(400, "Invalid app.bsky.feed.post record")
        if any(post.key == key for post in self.posts):
            return self.error(500, "Internal Server Error")
        parent = record.get("reply", {}).get("parent", {}).get("uri", "")
        post = self.store(record["text"], key=key, reply_to=parent, facets=record.get("facets", []))
        return Answer(body={"uri": post.id, "cid": _CID})

    def _get(self, params):
        if params["collection"] == "app.bsky.actor.profile":
            labels = {"labels": {"values": [{"val": "bot"}]}} if self.marked_as_bot else {}
            return Answer(body={"uri": f"at://{DID}/app.bsky.actor.profile/self", "value": labels})
        for post in self.posts:
            if post.key == params["rkey"]:
                return Answer(body=_record(post))
        return self.error(400, "Could not locate record", "RecordNotFound")

    def _list(self, params):
        return _page("records", [_record(post) for post in self.posts], params)

    def _delete(self, params):
        self.remove(f"at://{params['repo']}/{params['collection']}/{params['rkey']}")
        return Answer(body={})

    def _resolve(self, params):
        if params["handle"] == self.handle:
            return Answer(body={"did": DID})
        if params["handle"].endswith(".example.org"):
            return Answer(body={"did": f"did:plc:{params['handle'].replace('.', '')}"})
        return self.error(400, "Unable to resolve handle")

    def _notifications(self, params):
        return _page("notifications", self.notifications, params)


def _page(name, items, params):
    end = int(params.get("cursor", len(items)))
    start = max(0, end - int(params.get("limit", 50)))
    further = {"cursor": str(start)} if start else {}
    return Answer(body={name: items[start:end][::-1], **further})


def _record(post):
    value = {"$type": "app.bsky.feed.post", "text": post.text, "createdAt": iso(post.time)}
    if post.reply_to:
        value["reply"] = {place: {"uri": post.reply_to, "cid": _CID} for place in ("root", "parent")}
    return {"uri": post.id, "cid": _CID, "value": value}
