"""X's v2 API with one account. It checks the keys in a signature, but not the signature."""

import html
import math
import re
from urllib.parse import unquote, urlencode

from servers.base import Answer, Fault, Server, iso

_USER_ID = "42"


class XServer(Server):
    name = "x"
    post_path = "/2/tweets"

    def __init__(self):
        super().__init__()
        self.keys = {
            "consumer_key": "x-consumer-key-31f0",
            "consumer_secret": "x-consumer-secret-8d2e",
            "access_token": f"{_USER_ID}-x-access-token-c44b",
            "access_token_secret": "x-access-secret-7a19",
        }
        self.pin = "1234567"
        self.username = "kjv"
        self.access_level = "read-write"

    @property
    def credentials(self):
        return {**self.keys, "x_server": self.url}

    def error(self, status, words):
        return Answer(status, {"title": "Error", "detail": words, "type": "about:blank", "status": status})

    def rate_limit_headers(self, reset):
        return {"x-rate-limit-remaining": 0, "x-rate-limit-reset": math.ceil(reset.timestamp())}

    def route(self, request):
        header = request.headers.get("authorization", "")
        signed = {name: unquote(value) for name, value in re.findall(r'oauth_(\w+)="([^"]*)"', header)}
        if signed.get("consumer_key") != self.keys["consumer_key"]:
            return self.error(401, "Unauthorized")
        if request.path == "/oauth/request_token":
            return _grant("request-token", "request-secret")
        if request.path == "/oauth/access_token" and signed.get("verifier") == self.pin:
            return _grant(self.keys["access_token"], self.keys["access_token_secret"])
        if signed.get("token") != self.keys["access_token"]:
            return self.error(401, "Unauthorized")
        if request.path == "/2/users/me":
            user = {"id": _USER_ID, "name": "KJV", "username": self.username}
            return Answer(body={"data": user}, headers={"x-access-level": self.access_level})
        if request.path == f"/2/users/{_USER_ID}/tweets":
            return self._timeline(request.params)
        if request.path == self.post_path:
            return self._post(request.params["text"])
        if request.method == "DELETE" and self.remove(request.path.removeprefix("/2/tweets/")):
            return Answer(body={"data": {"deleted": True}})
        return self.error(404, "Not Found")

    def _post(self, text):
        if not self.accept_duplicates and text in self.texts:
            return self._failure(Fault.DUPLICATE)
        if len(re.sub(r"https?://\S+", "x" * 23, text)) > 280:
            return self.error(403, "You are not permitted to perform this action.")
        if len(re.findall(r"\$[A-Za-z]+", text)) > 1:
            return self.error(403, "Posts are limited to a maximum of one cashtag ($SYMBOL).")
        return Answer(201, {"data": _tweet(self.store(text))})

    def _timeline(self, params):
        size, before = int(params.get("max_results", 10)), int(params.get("pagination_token", 10**18))
        older = [post for post in reversed(self.posts) if int(post.id) < before]
        page = older[:size]
        meta = {"result_count": len(page)} | ({"next_token": page[-1].id} if older[size:] else {})
        return Answer(body={"meta": meta} | ({"data": [_tweet(post) for post in page]} if page else {}))


def _grant(token, secret):
    return Answer(body=urlencode({"oauth_token": token, "oauth_token_secret": secret}).encode())


def _tweet(post):
    urls = []

    def shorten(match):
        urls.append({"url": f"https://t.co/a{post.id}b{len(urls)}", "expanded_url": match[0]})
        return urls[-1]["url"]

    text = html.escape(re.sub(r"https?://\S+", shorten, post.text), quote=False)
    tweet = {"id": post.id, "text": text, "created_at": iso(post.time), "edit_history_tweet_ids": [post.id]}
    if post.reply_to:
        tweet["referenced_tweets"] = [{"type": "replied_to", "id": post.reply_to}]
    return tweet | ({"entities": {"urls": urls}} if urls else {})
