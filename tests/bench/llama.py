"""A 16-layer Llama from transformers, for turns.py: a token at batch 1, and a training step."""

import os
import sys
import time

import torch
import transformers

TOKENS = 4

config = transformers.LlamaConfig(
    vocab_size=8000,
    hidden_size=1024,
    intermediate_size=2816,
    num_hidden_layers=16,
    num_attention_heads=16,
)
with torch.device("cuda"):
    model = transformers.LlamaForCausalLM(config).to(torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6)
prompt = torch.randint(8000, (1, 16), device="cuda")
batch = torch.randint(8000, (8, 512), device="cuda")


def decode():
    model.generate(
        prompt, max_new_tokens=TOKENS, min_new_tokens=TOKENS, do_sample=False, pad_token_id=0
    )
    return TOKENS


def train():
    optimizer.zero_grad()
    model(input_ids=batch, labels=batch).loss.backward()
    optimizer.step()
    return 1


def timed(workload):
    start = time.perf_counter_ns()
    count = workload()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / count


if __name__ == "__main__":
    for each in (decode, train) * 3:
        timed(each)
    print(os.getpid(), flush=True)
    for line in sys.stdin:
        print(timed({"decode": decode, "train": train}[line.strip()]), flush=True)
