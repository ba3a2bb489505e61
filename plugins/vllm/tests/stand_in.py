"""Stands in for the `vllm` command where there is no GPU. It has a worker process, and holds a lock for each GPU."""

import fcntl
import json
import os
import subprocess
import sys
import time

from aiohttp import web


def main():
    model, gpus, folder = sys.argv[2], os.environ["CUDA_VISIBLE_DEVICES"], os.environ["STAND_IN_FOLDER"]
    worker = subprocess.Popen(["sleep", "300"])
    settings = {
        name: os.environ[name] for name in ("VLLM_NO_USAGE_STATS", "VLLM_API_KEY", "VLLM_ENGINE_READY_TIMEOUT_S")
    }
    with open(f"{folder}/started.jsonl", "a") as log:
        print(json.dumps({"args": sys.argv[1:], "gpus": gpus, "pids": [os.getpid(), worker.pid]} | settings), file=log)
    for gpu in gpus.split(","):
        fcntl.flock(os.open(f"{folder}/gpu{gpu}", os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    if model == "too/large":
        print("torch.OutOfMemoryError: CUDA out of memory", *["  File ..."] * 40, "See root cause above.", sep="\n")
        sys.exit(1)
    if model == "never/ready":
        time.sleep(300)

    async def health(request):
        return web.Response()

    async def chat(request):
        assert request.headers["Authorization"] == f"Bearer {settings['VLLM_API_KEY']}"
        prompt = (await request.json())["messages"][-1]["content"]
        if prompt == "crash":
            print("EngineDeadError: the engine died", flush=True)
            os._exit(7)
        time.sleep(300 * (prompt == "hang"))
        return web.json_response({"choices": [{"message": {"content": f"{model}({prompt})"}, "finish_reason": "stop"}]})

    async def embed(request):
        body = await request.json()
        texts = body["input"]
        if body.get("truncate_prompt_tokens") is None and max(map(len, texts)) > 512:
            return web.json_response({"error": {"message": "maximum context length is 512 tokens"}}, status=400)
        return web.json_response({"data": [{"index": n, "embedding": [3, 4]} for n in range(len(texts))]})

    app = web.Application()
    app.add_routes(
        [web.get("/health", health), web.post("/v1/chat/completions", chat), web.post("/v1/embeddings", embed)]
    )
    host, port = (sys.argv[sys.argv.index(flag) + 1] for flag in ("--host", "--port"))
    web.run_app(app, host=host, port=int(port), handle_signals=False)


if __name__ == "__main__":
    main()
