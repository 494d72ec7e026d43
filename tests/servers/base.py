"""What the three servers share: the HTTP side, the stored posts and the faults."""

import json
import random
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Fault(Enum):
    NONE = auto()
    STORED_THEN_504 = auto()
    STORED_THEN_DROPPED = auto()
    STORED_THEN_HUNG = auto()  # No answer until the client gives up.
    STORED_LATE = auto()  # No answer, and the post appears `late_by` seconds after the client gave up.
    UNAVAILABLE = auto()  # 503
    RATE_LIMITED = auto()  # 429, with a reset `reset_after` seconds away.
    DROPPED = auto()
    UNAUTHORISED = auto()  # 401
    NO_CREDIT = auto()  # 402
    DUPLICATE = auto()  # 403, in X's words.
    REFUSED = auto()  # The service's answer to a post that it will not take.


FLAKY = (
    Fault.STORED_THEN_504,
    Fault.STORED_THEN_DROPPED,
    Fault.STORED_THEN_HUNG,
    Fault.STORED_LATE,
    Fault.UNAVAILABLE,
    Fault.RATE_LIMITED,
    Fault.DROPPED,
)


@dataclass
class Stored:
    id: str
    text: str
    time: datetime
    key: str = ""
    visibility: str = "public"
    content_warning: str = ""
    reply_to: str = ""
    facets: list = field(default_factory=list)
    app: str = "Web"  # Only Mastodon shows it.


@dataclass
class Request:
    method: str
    path: str
    params: dict  # The query, and the form or JSON body.
    headers: dict  # With lower-case names.


@dataclass
class Answer:
    """Also a fault: it is given in place of the usual answer, after storing the post if `stored`."""

    status: int = 200
    body: object = None  # Sent as JSON, unless it is bytes.
    headers: dict = field(default_factory=dict)
    stored: bool = False
    trickle: bytes = b""  # Sent first, and then the body is sent over and over until the client hangs up.


class Server:
    post_path = ""
    refusal_status = 400

    def __init__(self):
        self.posts = []  # Oldest first.
        self.requests = []
        self.faults_served = []
        self.clock_ahead = timedelta(0)
        self.late_by = 0.2
        self.reset_after = 1
        self.down = None  # A Fault or an Answer that every request gets.
        self.accept_duplicates = False  # And ignore idempotency keys.
        self._scripts = {"post": deque(), "read": deque()}
        self._rate, self._random_faults, self._random = 0, FLAKY, random.Random(0)
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._last_id = 1000
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.service = self
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def texts(self):
        return [post.text for post in self.posts]

    @property
    def attempts(self):
        """The requests that tried to post."""
        return [request for request in self.requests if self._is_post(request)]

    def script(self, *faults):
        """What happens to the next attempts to post, a Fault or an Answer each."""
        self._scripts["post"].extend(faults)

    def script_reads(self, *faults):
        """The same for all other requests, deletions included."""
        self._scripts["read"].extend(faults)

    def store_then_answer(self, status):
        self.script(Answer(status, b"<html>Bad gateway</html>", stored=True))

    def fail_at_random(self, rate, seed=0, faults=FLAKY):
        """This share of all requests, reads too, fails in one of these ways. A rate of 0 ends it."""
        self._rate, self._random_faults, self._random = rate, faults, random.Random(seed)

    def now(self):
        return datetime.now(UTC) + self.clock_ahead

    def new_id(self):
        with self._lock:
            self._last_id += 1
            return str(self._last_id)

    def store(self, text, time=None, **details):
        """Add a post, as if its owner had written it on the service's own site."""
        with self._lock:
            self.posts.append(Stored(self.new_id(), text, time or self.now(), **details))
            return self.posts[-1]

    def remove(self, post_id):
        """Delete a post, and say whether it was there."""
        with self._lock:
            found = [post for post in self.posts if post.id == post_id]
            self.posts[:] = [post for post in self.posts if post.id != post_id]
            return bool(found)

    def route(self, request):
        raise NotImplementedError

    def error(self, status, words):
        raise NotImplementedError

    def rate_limit_headers(self, reset):
        raise NotImplementedError

    def serve(self, request, wait_for_hang_up):
        """The answer, or None to close the connection without one."""
        fault = self._next_fault(request)
        if isinstance(fault, Answer):
            if fault.stored:
                self._route(request)
            return fault
        if fault is Fault.NONE:
            return self._route(request)
        if not fault.name.startswith("STORED"):
            return self._failure(fault)
        if fault is Fault.STORED_LATE:
            wait_for_hang_up()
            self._stopping.wait(self.late_by)
        self._route(request)
        if fault is Fault.STORED_THEN_HUNG:
            wait_for_hang_up()
        return Answer(504, b"<html>Gateway time-out</html>") if fault is Fault.STORED_THEN_504 else None

    def _route(self, request):
        with self._lock:
            return self.route(request)

    def _is_post(self, request):
        return request.method == "POST" and request.path == self.post_path

    def _next_fault(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts["post" if self._is_post(request) else "read"]
            fault = self.down or (script.popleft() if script else Fault.NONE)
            if fault is Fault.NONE and self._random.random() < self._rate:
                fault = self._random.choice(self._random_faults)
            if fault is not Fault.NONE:
                self.faults_served.append(fault)
            return fault

    def _failure(self, fault):
        if fault is Fault.DROPPED:
            return None
        answer = self.error(
            *{
                Fault.UNAVAILABLE: (503, "Service unavailable"),
                Fault.RATE_LIMITED: (429, "Too many requests"),
                Fault.UNAUTHORISED: (401, "The access token was revoked"),
                Fault.NO_CREDIT: (402, "The account has no credits"),
                Fault.DUPLICATE: (403, "You are not allowed to create a Tweet with duplicate content."),
                Fault.REFUSED: (self.refusal_status, "The text is not valid"),
            }[fault]
        )
        if fault is Fault.RATE_LIMITED:
            answer.headers = self.rate_limit_headers(self.now() + timedelta(seconds=self.reset_after))
        return answer


def iso(moment):
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Http(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # A client that is killed, or has given up, may be gone at any point.
        with suppress(ConnectionError):
            request = self._request()
            if request and (answer := self.server.service.serve(request, self._wait_for_hang_up)):
                (self._trickle if answer.trickle else self._send)(answer)

    do_POST = do_GET
    do_DELETE = do_GET

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def _request(self):
        size = int(self.headers.get("content-length", 0))
        body = self.rfile.read(size)
        if len(body) < size:
            return None
        address = urlsplit(self.path)
        is_json = body and "json" in self.headers.get("content-type", "")
        params = dict(parse_qsl(address.query)) | (
            json.loads(body) if is_json else dict(parse_qsl(body.decode()))
        )
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Request(self.command, address.path.rstrip("/"), params, headers)

    def _wait_for_hang_up(self):
        with suppress(ConnectionError):
            self.rfile.read(1)

    def _trickle(self, answer):
        self.wfile.write(answer.trickle)
        while not self.server.service._stopping.wait(0.01):
            self.wfile.write(answer.body)

    def _send(self, answer):
        raw = isinstance(answer.body, bytes)
        body = answer.body if raw else json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        headers = {
            "Date": format_datetime(self.server.service.now(), usegmt=True),
            "Content-Type": "text/html" if raw else "application/json; charset=utf-8",
            "Content-Length": len(body),
        }
        for name, value in (headers | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
