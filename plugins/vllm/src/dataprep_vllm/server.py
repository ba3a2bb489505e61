"""One `vllm serve` process on loopback."""

from __future__ import annotations

import asyncio
import contextlib
import math
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from dataprep import DataprepError, in_thread

HOST = "127.0.0.1"
LOG_BYTES, LOG_LINES = 1 << 18, 15


def executable() -> str:
    folders = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    if found := shutil.which("vllm", path=folders):
        return found
    raise DataprepError("the `vllm` command was not found. Run `pip install vllm`, or put its environment on PATH.")


class Server:
    def __init__(self, arguments: list[str], gpus: list[str], startup_seconds: float) -> None:
        self._startup_seconds = startup_seconds
        with socket.create_server((HOST, 0)) as free:
            port = free.getsockname()[1]
        self.url, self.key = f"http://{HOST}:{port}", secrets.token_urlsafe()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        command = [executable(), "serve", *arguments, "--host", HOST, "--port", str(port)]
        defaults = {
            # Its workers otherwise listen for each other on the machine's outside address.
            "VLLM_HOST_IP": HOST,
            # It otherwise gives up on its engines after ten minutes.
            "VLLM_ENGINE_READY_TIMEOUT_S": str(math.ceil(startup_seconds)),
        }
        settings = {
            "CUDA_VISIBLE_DEVICES": ",".join(gpus),
            "VLLM_API_KEY": self.key,
            "VLLM_NO_USAGE_STATS": "1",
            # Kernels are built with the `ninja` of its environment, which need not have been activated.
            "PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(command[0]).resolve().parent)]),
        }
        self._guard = subprocess.Popen(
            [sys.executable, "-I", str(Path(__file__).with_name("guard.py")), *command],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env={**defaults, **os.environ, **settings},
            # So that Ctrl-C lets the requests in flight finish.
            start_new_session=True,
        )

    async def ready(self) -> None:
        import aiohttp

        seconds = self._startup_seconds
        deadline = asyncio.get_running_loop().time() + seconds
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5)) as session:
            while not (ending := self.ending()):
                with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                    async with session.get(f"{self.url}/health") as response:
                        if response.status == 200:
                            return
                if asyncio.get_running_loop().time() > deadline:
                    raise DataprepError(f"vLLM was not ready within `startup_timeout: {seconds:g}`.{self._said()}")
                await asyncio.sleep(0.25)
        raise DataprepError(ending)

    def ending(self) -> str | None:
        """Why the server is gone, if it is."""
        code = self._guard.poll()
        return None if code is None else f"vLLM exited with status {code}.{self._said()}"

    def _said(self) -> str:
        """The last lines, and before them the errors: vLLM's last one only says to look further up."""
        file = self._log.fileno()
        data = os.pread(file, LOG_BYTES, max(os.fstat(file).st_size - LOG_BYTES, 0))
        lines = [line for line in data.decode(errors="replace").replace(self.key, "").splitlines() if line.strip()]
        errors = dict.fromkeys(found[0] for line in lines[:-LOG_LINES] if (found := re.search(r"\w*Error: .*", line)))
        return "".join(f"\n  {line[:500]}" for line in [*list(errors)[:5], *lines[-LOG_LINES:]])

    async def stop(self) -> None:
        assert self._guard.stdin
        self._guard.stdin.close()
        await in_thread(self._guard.wait)
        self._log.close()
