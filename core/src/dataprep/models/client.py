"""The path of every request: the reply cache, then a slot, the pace and the budget, then the backend."""

from __future__ import annotations

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dataprep.errors import DataprepError, Deferred, Fail, Stopped
from dataprep.models.backend import Backend, Embedded, RawReply, Request, Retry
from dataprep.models.batches import Batches
from dataprep.models.budget import Bound, Cost, Ledger
from dataprep.models.cache import Cache
from dataprep.models.health import Call, Health
from dataprep.models.limits import Pace, Slots
from dataprep.models.usage import Usage
from dataprep.options import cache_folder
from dataprep.rows import digest

if TYPE_CHECKING:
    from dataprep.engine.executor import Executor
    from dataprep.spec.fields import Budget

Attempt = Callable[[], Awaitable[RawReply]]
RETRY_URGENCY = 1 << 20
BYTES_PER_TOKEN = 4


class Client:
    """One entry of `models`, for the length of a run."""

    def __init__(self, name: str, backend: Backend, models: Models) -> None:
        self.name, self.backend, self.models = name, backend, models
        self.identity = digest(backend.identity())
        self.usage = Usage()
        self.bought = 0
        self.failures: dict[tuple[str, int | None], Fail] = {}
        """Requests that have failed in this run, so that a stage that replays does not send them again."""
        self.health = Health(name, backend, models.pause)
        self.slots = Slots(backend.concurrency)
        self._by_requests = Pace(backend.requests_per_minute, models.pause) if backend.requests_per_minute else None
        self._by_tokens = Pace(backend.tokens_per_minute, models.pause) if backend.tokens_per_minute else None
        self._pacing = asyncio.Lock()
        self._pending: dict[str, asyncio.Event] = {}
        self._opening: asyncio.Task[None] | None = None
        self._began = 0.0
        self._answerable: Request | str | None = None
        self._probing: asyncio.Task[bool] | None = None
        service = backend.batch_service()
        self.price = service.price if service else backend.price
        """What a whole run pays. A preview or an estimate never waits for a batch, and pays `backend.price`."""
        self.batches = Batches(self, service) if service and not models.trial else None

    async def reply(self, key: str, request: Request, depth: int = 0) -> RawReply:
        """The cached reply, or a new one. Equal keys in flight share one request.

        `depth` is the number of replies that the row has had. Under a budget, those furthest along go first.
        """
        while twin := self._pending.get(key):
            await twin.wait()
        with self.models.storing() as cache:
            reply = cache.reply(key, request.max_tokens)
        if reply:
            self.usage.cached += 1
        elif failure := self.failures.get((key, request.max_tokens)):
            raise failure.with_traceback(None)
        elif self.models.ledger.cap and not request.max_tokens:
            raise DataprepError(f"a `budget` needs `max_tokens` on model `{self.name}`.")
        elif self.batches:
            self.batches.add(key, request)
            raise Deferred
        else:
            reply = await self._buy(key, request, depth if self.models.ledger.cap else 0)
        self._answerable = request
        return reply

    async def _buy(self, key: str, request: Request, urgency: int) -> RawReply:
        self._pending[key] = done = asyncio.Event()
        try:
            reply = await self._send(partial(self.backend.chat, request), Bound.of(request), urgency)
            # Nothing is awaited between the slot's release and this commit, so no other request goes first.
            return self.keep(key, request, reply)
        except Fail as failure:
            self.failures[key, request.max_tokens] = Fail(failure.kind, failure.message, **failure.details)
            raise
        finally:
            del self._pending[key]
            done.set()

    def keep(self, key: str, request: Request, reply: RawReply) -> RawReply:
        self.bought += 1
        with self.models.storing() as cache:
            return cache.add_reply(key, self.backend.model, request, reply)

    async def embed(self, texts: list[str]) -> tuple[Embedded, RawReply]:
        """The vectors, and a reply that holds what they took."""
        results: list[Embedded] = []
        reply = await self._send(*self._embedding(texts, results), 0)
        self._answerable = texts[0]
        return results[0], reply

    def _embedding(self, texts: list[str], results: list[Embedded]) -> tuple[Attempt, Bound]:
        async def attempt() -> RawReply:
            results.append(await self.backend.embed(texts))
            return RawReply(input_tokens=results[0].tokens, output_tokens=0)

        return attempt, Bound(sum(len(text.encode()) + 8 for text in texts), 0)

    async def _send(self, attempt: Attempt, bound: Bound, urgency: int) -> RawReply:
        call, health = Call(), self.health
        try:
            await self._open()
            while True:
                await self.slots.acquire(urgency)
                try:
                    return await self._attempt(call, attempt, bound)
                except Retry as error:
                    retry, wait, urgency = error, health.failed(call, error), RETRY_URGENCY
                    if retry.cause == "overloaded" and health.patient:
                        # It waits in its slot, or the next row would take it and be refused too.
                        self.slots.narrow()
                        await self.models.pause(wait)
                        continue
                finally:
                    self.slots.release()
                await health.judge(call, retry, self._probe)
                await self.models.pause(wait)
        except Stopped as reason:
            self.models.halt(reason)
            raise

    async def _attempt(self, call: Call, attempt: Attempt, bound: Bound) -> RawReply:
        ledger, price, guess = self.models.ledger, self.backend.price, bound.input // BYTES_PER_TOKEN + bound.output
        self.models.check()
        await ledger.reserve(reserved := bound.cost(price))
        cost = Cost()
        try:
            if self._by_requests or self._by_tokens:
                await self._keep_pace(guess)
            self.models.check()
            self.usage.requests += 1
            cost, call.sent = reserved, time.monotonic()
            self.health.in_flight.add(call)
            reply = await attempt()
            reply = replace(reply, seconds=round(time.monotonic() - call.sent, 3))
            cost = bound.cost(price, reply)
        except Retry as error:
            # An attempt whose reply was lost or unreadable may have been billed in full.
            cost = reserved if error.cause in ("lost", "garbled") else Cost()
            raise
        except Fail:
            cost = Cost()
            self.health.answered()
            raise
        except DataprepError:
            cost = Cost()
            raise
        finally:
            self.health.in_flight.discard(call)
            ledger.settle(reserved, cost)
            if self._by_tokens and cost != reserved:
                self._by_tokens.take(cost.tokens - guess)
        self.usage.charge(reply, price)
        self.health.answered()
        self.slots.widen()
        return reply

    async def _keep_pace(self, tokens: int) -> None:
        paces = [(pace, amount) for pace, amount in ((self._by_requests, 1), (self._by_tokens, tokens)) if pace]
        async with self._pacing:
            for pace, _ in paces:
                await pace.ready()
            for pace, amount in paces:
                pace.take(amount)

    async def _probe(self) -> bool:
        """Whether the server still answers a request that it once did, cut to one token. Rows share one probe."""
        if not self._probing or self._probing.done():
            self._probing = asyncio.create_task(self._ask_again())
        return await asyncio.shield(self._probing)

    async def _ask_again(self) -> bool:
        known, answers = self._answerable, self.health.answers
        await self.slots.acquire(RETRY_URGENCY)
        try:
            if isinstance(known, Request):
                short = replace(known, max_tokens=1)
                await self._attempt(Call(), partial(self.backend.chat, short), Bound.of(short))
            elif known:
                await self._attempt(Call(), *self._embedding([known], []))
        except (Retry, Fail):
            pass
        finally:
            self.slots.release()
        return self.health.answers > answers

    async def _open(self) -> None:
        self.models.check()
        if not self._opening:
            self._opening, self._began = asyncio.create_task(self._start()), time.monotonic()
        await asyncio.shield(self._opening)

    async def _start(self) -> None:
        for other in self.models.clients.values():
            if other.name not in (self.name, *self.models.in_stage) and other.backend.clashes_with(self.backend):
                await other.close()
        try:
            await self.backend.open(self.models.executor)
        except Exception as error:
            raise DataprepError(f"model `{self.name}` could not start: {Fail.of(error)}") from error

    def notice(self) -> str | None:
        if self._opening and not self._opening.done() and time.monotonic() - self._began > 2:
            return f"Starting model `{self.name}`."
        return (self.batches and self.batches.notice) or self.health.notice()

    def summary(self) -> dict[str, Any]:
        usage = self.usage
        unknown = usage.unmetered and not usage.input_tokens + usage.output_tokens
        return usage.summary() | (dict.fromkeys(("input_tokens", "output_tokens", "usd")) if unknown else {})

    async def close(self) -> None:
        if tasks := [task for task in (self._opening, self._probing) if task]:
            self._opening = self._probing = None
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.backend.close()
        if self.batches:
            await self.batches.close()


class Models:
    """A run's clients, and what they share. A `trial` is a preview or an estimate."""

    def __init__(
        self,
        backends: Mapping[str, Backend],
        executor: Executor,
        run_dir: Path,
        budget: Budget | None = None,
        trial: bool = False,
    ) -> None:
        self.executor, self.run_dir, self.trial = executor, run_dir, trial
        self.ledger = Ledger(run_dir, trial and run_dir.name in ("preview", "estimate"), budget)
        self.clients = {name: Client(name, backend, self) for name, backend in backends.items()}
        self.in_stage: set[str] = set()
        """The models of the stage at work. Any other gives up its GPU when one of these needs it."""
        self.halted: Stopped | None = None
        self._halting = asyncio.Event()

    def __getitem__(self, name: str) -> Client:
        return self.clients[name]

    @cached_property
    def cache(self) -> Cache:
        return Cache(cache_folder())

    def halt(self, reason: Stopped) -> None:
        """Send nothing new. Requests in flight finish, and their replies are kept."""
        self.halted = self.halted or reason
        self._halting.set()

    def check(self) -> None:
        if self.halted:
            raise self.halted.with_traceback(None)

    @contextlib.contextmanager
    def storing(self) -> Iterator[Cache]:
        """Replies that cannot be kept are not worth buying, so a full disk stops the run and fails no row."""
        try:
            yield self.cache
        except (OSError, sqlite3.Error) as error:
            self.halt(reason := Stopped(f"cannot store replies in {cache_folder()}: {error}"))
            raise reason from None

    async def pause(self, seconds: float) -> None:
        """Sleep, unless the run is halted."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._halting.wait()
        self.check()

    def notices(self) -> list[str]:
        """What the user should see while the run waits."""
        if self.halted:
            return ["Stopping once the requests in flight are answered."]
        return [notice for client in self.clients.values() if (notice := client.notice())]

    async def settle_deferred(self) -> None:
        """Wait until the replies for which rows were deferred are in the cache."""
        await Batches.settle([client.batches for client in self.clients.values() if client.batches])

    def rounds(self) -> Iterator[None]:
        """For work that replays: a reply that an earlier round bought or reused is not counted as cached again."""
        start = [(client, client.usage.cached + client.bought) for client in self.clients.values()]
        while True:
            yield
            for client, used in start:
                client.usage.cached = used - client.bought

    async def release(self, keep: Collection[str] = ()) -> None:
        """Close every backend but those in `keep`."""
        for name, client in self.clients.items():
            if name not in keep:
                await client.close()

    async def close(self) -> None:
        await self.release()
        self.ledger.close()
        for client in self.clients.values():
            client.usage.cached = max(client.usage.cached, 0)
        if "cache" in self.__dict__:
            self.cache.close()
