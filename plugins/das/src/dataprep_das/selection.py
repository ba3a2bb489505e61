"""`das.select`."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from dataprep import (
    Context,
    DataprepError,
    Dataset,
    Drop,
    Gathered,
    Marks,
    Outcome,
    Row,
    RunFolder,
    Source,
    hash64,
    in_thread,
)
from dataprep.panels import Panel, Table
from dataprep_das.steps import PROXY, SIGMA, Embeds, Sample, Sigma, limit

if TYPE_CHECKING:
    from dataprep_das.candidates import Features
    from dataprep_das.points import Points, Proxy, Vectors

RANDOM_DRAWS = 5
_LEFT, _CHOSEN, _COPY = range(3)


class Select(Embeds, Marks, Dataset):
    """Keep the k rows that together come closest to a proxy, or that best cover all the rows."""

    k: PositiveInt = Field(description="How many rows to keep.")
    method: Literal["herding", "kcenter"] = Field("herding", description="`kcenter` picks for diversity alone.")
    proxy: Source | None = Field(None, description=f"{PROXY} Copies of its rows are never kept.")
    sigma: Sigma = Field(1.0, description=SIGMA)
    sample: Sample = Field(10_000, description="Rows drawn from the proxy, or `all`. Half are held out.")
    seed: int = Field(0, description="Another number draws other halves.")

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if self.method == "herding" and not self.proxy:
            raise ValueError("give a `proxy` to select towards, or set `method: kcenter`")
        return self

    def preflight(self) -> None:
        if self.proxy:
            self.check_proxy(self.proxy)

    def features(self, rows: list[Row], ctx: Context) -> Features:
        from dataprep_das.candidates import Features
        from dataprep_das.points import identity, point_of

        points = [point_of(row, self.column) for row in rows]
        return Features(points, ["rows"] * len(rows), [identity(point) for point in points])

    async def decide(self, data: Gathered, ctx: Context) -> Any:
        import numpy as np

        from dataprep_das.candidates import Candidates
        from dataprep_das.points import Proxy

        candidates, verdicts = await in_thread(Candidates, data), np.full(len(data), _LEFT)
        figures: dict[str, Any] = {}
        if self.proxy:
            proxy = Proxy(self.proxy, self.column)
            examples = await proxy.sample(limit(self.sample), self.seed, ctx, data.scratch)
            verdicts[np.isin(candidates.keys, np.fromiter(proxy.copies, np.uint64))] = _COPY
            figures["proxy"] = {"rows": proxy.copies.total()} | examples.about()
        if len(pool := np.flatnonzero(verdicts == _LEFT)):
            points, k = await candidates.points(pool, ctx), min(self.k, len(pool))
            if self.method == "herding":
                chosen, gain = await in_thread(self._herd, points.vectors, k, *self._halves(proxy, examples))
            else:
                chosen, gain = await in_thread(self._cover, points.vectors, k)
            verdicts[pool[chosen]] = _CHOSEN
            figures = gain | {"selected": k, "encoder": points.encoder, "pool": points.about()} | figures
        for name, value in figures.items():
            ctx.metrics.set(name, value)
        return verdicts

    def apply(self, row: Row, verdict: int, ctx: Context) -> Outcome:
        return None if verdict == _CHOSEN else Drop("proxy_copy" if verdict == _COPY else "not_selected")

    def _halves(self, proxy: Proxy, examples: Points) -> tuple[Vectors, Vectors]:
        """Copies fall in the same half, or the held-out one would not be held out."""
        import numpy as np

        distinct = sorted(set(proxy.drawn), key=lambda key: hash64(self.seed, key))
        if len(distinct) < 2:
            raise DataprepError("the proxy needs at least two different rows, since half of it is held out.")
        held = np.isin(np.array(proxy.drawn, np.uint64), np.array(distinct[1::2], np.uint64))
        return examples.vectors[~held], examples.vectors[held]

    def _herd(self, vectors: Vectors, k: int, guide: Vectors, held: Vectors) -> tuple[list[int], dict[str, Any]]:
        import numpy as np

        from dataprep_das.alignment import Target
        from dataprep_das.greedy import herd
        from dataprep_das.kernel import Kernel
        from dataprep_das.points import require_same_width

        require_same_width(vectors.shape[1], guide.shape[1])
        nearness = Kernel.chosen([self.sigma], len(vectors), guide, "auto").across(vectors, guide).rows[0]
        chosen, target, rng = herd(vectors, nearness, k, self.sigma), Target(held, [self.sigma]), Random(self.seed)
        das = target.align(vectors[chosen]).das
        draws = [target.align(vectors[rng.sample(range(len(vectors)), k)]).das for _ in range(RANDOM_DRAWS)]
        random = float(np.mean(draws))
        return chosen, {
            "das": das,
            "random_das": random,
            "gain": das - random,
            "held_out": len(held),
            "sigma": self.sigma,
        }

    def _cover(self, vectors: Vectors, k: int) -> tuple[list[int], dict[str, Any]]:
        from dataprep_das.greedy import k_center
        from dataprep_das.spread import vendi

        chosen, radius = k_center(vectors, k)
        random = vectors[Random(self.seed).sample(range(len(vectors)), k)]
        return chosen, {"radius": radius, "vendi": vendi(vectors[chosen]), "random_vendi": vendi(random)}

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        name, label = ("das", "DAS on the held-out half of the proxy") if "das" in metrics else ("vendi", "Vendi score")
        if name in metrics:
            yield Table(
                title=f"{metrics['selected']:,} selected rows against as many random ones",
                printed=True,
                columns=["rows", label],
                rows=[["selected", round(metrics[name], 4)], ["random", round(metrics[f"random_{name}"], 4)]],
            )
