"""A Llama-shaped base of the tests' own, and a loopback hub that serves it."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

WIDTH, INNER, HEADS, GROUPS, HEAD, BLOCKS = 64, 128, 4, 2, 16, 2
COMMIT = "c0ffee" + "0" * 34
_WORDS = "the and of that with you this it miller boat lamp door found sold painted dawn again Paris shepherd"


def _tokenizer():
    """Byte-level, with a token for each of a few words. The end of text is last, as in Llama 3."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    names = [*map(chr, printable), *map(chr, range(0x100, 0x100 + 256 - len(printable)))]
    merges = []
    for word in ("Ġ" + each for each in _WORDS.split()):
        for end in range(2, len(word) + 1):
            if word[:end] not in names:
                names.append(word[:end])
                merges.append([word[: end - 1], word[end - 1]])
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": len(names), "content": "<|end|>", "special": True, **flags}],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": {name: n for n, name in enumerate(names)}, "merges": merges},
    }


def write_base(folder, *, shards=1, **changes):
    """Gives its tensors, as float32."""
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer()
    size = len(tokenizer["model"]["vocab"]) + 1
    config = {
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_attention_heads": HEADS,
        "num_key_value_heads": GROUPS,
        "num_hidden_layers": BLOCKS,
        "vocab_size": size,
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": True,
        "eos_token_id": size - 1,
    } | changes
    shapes = {"model.embed_tokens": (size, WIDTH), "model.norm": (WIDTH,)}
    shapes |= {} if config["tie_word_embeddings"] else {"lm_head": (size, WIDTH)}
    for block in range(BLOCKS):
        own = {"input_layernorm": (WIDTH,), "post_attention_layernorm": (WIDTH,)}
        own |= {f"self_attn.{each}_proj": (WIDTH, WIDTH) for each in "qo"}
        own |= {f"self_attn.{each}_proj": (GROUPS * HEAD, WIDTH) for each in "kv"}
        own |= {
            "mlp.gate_proj": (INNER, WIDTH),
            "mlp.up_proj": (INNER, WIDTH),
            "mlp.down_proj": (WIDTH, INNER),
        }
        shapes |= {f"model.layers.{block}.{name}": shape for name, shape in own.items()}
    rng = np.random.default_rng(0)
    tensors = {
        f"{name}.weight": rng.normal(len(shape) == 1, shape[-1] ** -0.5, shape).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }
    places = {name: f"model{f'-{n % shards}' * (shards > 1)}.safetensors" for n, name in enumerate(tensors)}
    for file in set(places.values()):
        save_file({name: each for name, each in tensors.items() if places[name] == file}, folder / file)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "README.md").write_text("---\nlicense: cc0-1.0\n---\nA base for tests.\n")
    return {name.removesuffix(".weight"): each.astype(np.float32) for name, each in tensors.items()}


def reference_logits(tensors, ids):
    """A Llama as it is published, a head at a time, in the base's own numbering of tokens."""

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * tensors[name]

    def rotated(x):
        turned = (x[:, : HEAD // 2] + 1j * x[:, HEAD // 2 :]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], 1)

    angles = np.outer(np.arange(len(ids)), 10_000.0 ** (-np.arange(0, HEAD, 2) / HEAD))
    x = tensors["model.embed_tokens"][ids]
    for at in (f"model.layers.{block}." for block in range(BLOCKS)):
        normed, heads = norm(x, f"{at}input_layernorm"), []
        q, k, v = ((normed @ tensors[f"{at}self_attn.{n}_proj"].T).reshape(len(x), -1, HEAD) for n in "qkv")
        for head in range(HEADS):
            group = head // (HEADS // GROUPS)
            weights = np.tril(np.exp(rotated(q[:, head]) @ rotated(k[:, group]).T / HEAD**0.5))
            heads.append(weights / weights.sum(1, keepdims=True) @ v[:, group])
        x = x + np.concatenate(heads, 1) @ tensors[f"{at}self_attn.o_proj"].T
        gate, up = (
            norm(x, f"{at}post_attention_layernorm") @ tensors[f"{at}mlp.{n}_proj"].T for n in ("gate", "up")
        )
        x = x + (gate / (1 + np.exp(-gate)) * up) @ tensors[f"{at}mlp.down_proj"].T
    return norm(x, "model.norm") @ tensors.get("lm_head", tensors["model.embed_tokens"]).T


@contextmanager
def hub_of(folder, spoil=lambda data: data):
    """Serves the folder under any name. `spoil` changes the weights. Gives the address and a log."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(f"{self.command} {self.path}")
            file = folder / self.path.rpartition("/")[2]
            data = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if data else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            data = spoil(data) if self.command == "GET" and file.suffix == ".safetensors" else data
            self.send_header("Content-Length", str(len(data)))
            if not data:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(data)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
