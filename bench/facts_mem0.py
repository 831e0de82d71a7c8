"""mem0 as an MCP server, for facts.py. mem0 has no local one, so this adds the least that it can.

It uses no language model (`infer=False`), and runs accede's model in its usual 32-bit form, on ONNX Runtime.
"""

from __future__ import annotations

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any


class Embedder:
    def __init__(self, model: Path) -> None:
        self.numpy = import_module("numpy")
        self.session = import_module("onnxruntime").InferenceSession(model / "onnx/model.onnx")
        self.tokenizer = import_module("tokenizers").Tokenizer.from_file(str(model / "tokenizer.json"))
        self.tokenizer.no_padding()

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        tokens = self.numpy.array([self.tokenizer.encode(text).ids])
        inputs = {
            "input_ids": tokens,
            "attention_mask": tokens * 0 + 1,
            "token_type_ids": tokens * 0,
        }
        return self.session.run(None, inputs)[0][0].mean(axis=0).tolist()


def main() -> None:
    model, store = map(Path, sys.argv[1:])
    # mem0 builds these two clients whether or not they are used. They are never called.
    unused = {
        "provider": "openai",
        "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1"},
    }
    vectors = {
        "path": str(store / "qdrant"),
        "on_disk": True,
        "embedding_model_dims": 384,
    }
    memory = import_module("mem0").Memory.from_config(
        {
            "llm": unused,
            "embedder": unused,
            "vector_store": {"provider": "qdrant", "config": vectors},
            "history_db_path": str(store / "history.db"),
        }
    )
    memory.embedding_model = Embedder(model)
    for line in sys.stdin:
        request = json.loads(line)
        match request.get("params", {}):
            case {"name": "add", "arguments": {"text": text}}:
                answer = memory.add(text, user_id="bench", infer=False)
            case {"name": "search", "arguments": {"query": query}}:
                answer = memory.search(query, filters={"user_id": "bench"}, top_k=10)
            case _:
                answer = {}
        if "id" in request:
            result = {"content": [{"type": "text", "text": json.dumps(answer)}]}
            print(
                json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}),
                flush=True,
            )


if __name__ == "__main__":
    main()
