"""The peers of a pretrained base. This runs in another environment: pip install torch transformers peft gguf.

Each command prints one JSON object.
"""

import json
import math
import random
import sys
import time
from pathlib import Path

import gguf
import peft
import torch
import transformers

_ROWS, _TOKENS = 4, 128  # A batch. huggingtweets' own, one row of 1,024, gives too few steps in minutes.
_BFLOAT16 = torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def _load(name):
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(name)


def _ids(tokenizer, posts):
    """Each post after an end-of-text token."""
    return [token for each in tokenizer(posts).input_ids for token in (tokenizer.eos_token_id, *each)]


def _fit(model, tokenizer, posts, seconds, rate, decay):
    """For four epochs or for the time, whichever ends first."""
    optimiser = torch.optim.AdamW(
        [each for each in model.parameters() if each.requires_grad], rate, fused=True
    )
    rng, start = random.Random(0), time.perf_counter()
    model.train()
    for epoch in range(4):
        ids = torch.tensor(_ids(tokenizer, rng.sample(posts, len(posts))))
        batches = ids[: len(ids) - len(ids) % (_ROWS * _TOKENS)].view(-1, _ROWS, _TOKENS)
        for number, batch in enumerate(batches):
            epochs = epoch + number / len(batches)
            if (progress := max((time.perf_counter() - start) / seconds, epochs / 4)) >= 1:
                return epochs
            optimiser.param_groups[0]["lr"] = rate * decay(progress)
            with _BFLOAT16:
                loss = model(batch, labels=batch).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
            optimiser.step()
            optimiser.zero_grad()
    return 4


def _bits(model, tokenizer, posts):
    """As `rhapsode eval` charges, and with more context: each token follows 512 to 1,024 others."""
    ids, nats = torch.tensor(_ids(tokenizer, posts)), 0.0
    for first in [1, *range(1024, len(ids), 512)]:
        window = ids[max(0, first - 512) : max(1024, first + 512)]
        with _BFLOAT16:
            logits = model(window[None, :-1]).logits[0]
        losses = torch.nn.functional.cross_entropy(logits.float(), window[1:], reduction="none")
        nats += losses[min(first, 512) - 1 :].sum().item()
    return nats / math.log(2) / len("\0".join(posts))


def _posts(model, tokenizer, count):
    """As huggingtweets samples. One that does not end within 80 tokens, or is empty, is drawn again."""
    end, posts = tokenizer.eos_token_id, []
    while len(posts) < count:
        options = {"do_sample": True, "top_p": 0.95, "max_new_tokens": 80, "pad_token_id": end}
        rows = model.generate(torch.full((32, 1), end), attention_mask=torch.ones(32, 1), **options)
        texts = tokenizer.batch_decode(rows[rows[:, -1] == end], skip_special_tokens=True)
        posts += filter(None, map(str.strip, texts))
    return posts[:count]


def tune(name, train, test, seconds, count):
    """GPT-2 whole, at huggingtweets' rate; any other with LoRA of rank 16 on every matrix."""
    torch.manual_seed(0)
    model, tokenizer = _load(name)
    posts, test_posts = (json.loads(Path(each).read_bytes()) for each in (train, test))
    if model.config.model_type == "gpt2":
        epochs = _fit(
            model, tokenizer, posts, float(seconds), 1.372e-4, lambda x: (1 + math.cos(math.pi * x)) / 2
        )
    else:
        model = peft.get_peft_model(model, peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
        epochs = _fit(model, tokenizer, posts, float(seconds), 7e-4, lambda x: 1 - x)
    model.eval()
    with torch.no_grad():
        return {
            "epochs": epochs,
            "bits": _bits(model, tokenizer, test_posts),
            "posts": _posts(model, tokenizer, int(count)),
        }


def speed(name, tokens):
    """Tokens a second at 1 and at 32 rows, the best of three."""
    model, tokenizer = _load(name)
    end, options = tokenizer.eos_token_id, {"min_new_tokens": int(tokens), "max_new_tokens": int(tokens)}

    def once(rows):
        start = time.perf_counter()
        ids = torch.full((rows, 1), end)
        model.generate(ids, attention_mask=torch.ones(rows, 1), do_sample=True, pad_token_id=end, **options)
        return rows * int(tokens) / (time.perf_counter() - start)

    return {rows: max(once(rows) for _ in range(3)) for rows in (1, 32)}


def logits(name, *ids):
    """Those of the first thousand tokens, at each position."""
    with torch.no_grad():
        return {"logits": _load(name)[0](torch.tensor([list(map(int, ids))])).logits[0, :, :1000].tolist()}


def to_gguf(name, path):
    """In 8 bits, for llama.cpp's benchmark. That needs no vocabulary, nor the rotary halves in its order."""
    model = _load(name)[0]
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for own, tensor in model.named_parameters():
        kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim == 2 else "F32"]
        stored = gguf.quantize(tensor.detach().numpy(), kind)
        writer.add_tensor(names.get_name(own, [".weight"]), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    return {}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
