"""`das.score`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from dataprep import Context, DataprepError, Gathered, RunFolder, Source, in_thread
from dataprep.panels import Intervals, Panel, Scatter, Table
from dataprep_das.steps import PROXY, SIGMA, Measures, Sample, Sigma, limit

if TYPE_CHECKING:
    from dataprep_das.alignment import Alignment


class Score(Measures):
    """Measure how close the rows are to a proxy of the target domain: 0 is a match, and lower is further."""

    proxy: Source = Field(description=PROXY)
    sigma: Sigma = Field(1.0, description=SIGMA)
    sample: Sample = Field(5000, description="Rows drawn from each set and from the proxy, or `all`.")
    equal_sizes: bool = Field(True, description="With `by`: draw no more from any set than the smallest has.")
    sweep: list[Sigma] = Field([0.25, 0.5, 1, 2, 4], description="With `by`: other widths to rank the sets at.")
    method: Literal["exact", "linear"] = Field("exact", description="`linear` approximates, for millions of rows.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="By default a GPU, if it is worth starting.")

    def preflight(self) -> None:
        self.check_proxy(self.proxy)
        if self.device == "cuda":
            from dataprep_das.kernel import has_gpu

            if not has_gpu():
                raise DataprepError("`device: cuda` needs an NVIDIA GPU, a CUDA build of torch, and triton.")

    @cached_property
    def _map(self) -> dict[str, Any]:
        """Filled by `decide` for `panels`, since it is a picture and no metric."""
        return {}

    async def decide(self, data: Gathered, ctx: Context) -> None:
        from dataprep_das.alignment import Target
        from dataprep_das.candidates import Candidates
        from dataprep_das.points import Proxy
        from dataprep_das.spread import flat_map, thinned

        candidates, proxy, size = await in_thread(Candidates, data), Proxy(self.proxy, self.column), limit(self.sample)
        examples = await proxy.sample(size, self.seed, ctx, data.scratch)
        count, smallest = len(candidates.members), min(map(len, candidates.members.values()))
        sigmas = list(dict.fromkeys([self.sigma, *self.sweep])) if count > 1 else [self.sigma]
        target = Target(examples.vectors, sigmas, self.device, self.method == "linear")
        found, about, shown = {}, {}, {}
        each = min(size or smallest, smallest) if self.equal_sizes else size
        for name, points in await candidates.samples(each, ctx):
            found[name] = await in_thread(target.align, points.vectors)
            about[name] = {"rows": len(candidates.members[name])} | points.about()
            shown[name] = thinned(points.vectors, count + 1)
        self._map.clear()
        self._map.update(flat_map(shown | {"(proxy)": thinned(examples.vectors, count + 1)}))
        comparisons = self._comparisons(found, sigmas)
        self.record(
            ctx,
            {
                name: self._figures(found[name]) | about[name] | (own if self.by else {})
                for name, own in comparisons.items()
            },
            encoder=points.encoder or examples.encoder,
            sigma=self.sigma,
            method=self.method,
            proxy={"rows": proxy.copies.total()} | examples.about(),
        )

    def _figures(self, found: Alignment) -> dict[str, Any]:
        low, high = found.interval
        error = {"approximation_error": found.approximation_error} if self.method == "linear" else {}
        return {"das": found.das, "ci_low": low, "ci_high": high, "corrected": found.corrected} | error

    @staticmethod
    def _comparisons(found: dict[str, Alignment], sigmas: list[float]) -> dict[str, dict[str, Any]]:
        """Each set's standing, best first. The published score favours larger samples, so it ranks only equal ones."""
        from dataprep_das.alignment import score

        equal = len({own.sizes for own in found.values()}) == 1
        gaps = {name: own.gaps if equal or min(own.sizes) < 2 else own.unbiased_gaps for name, own in found.items()}

        def rank(name: str, width: int) -> int:
            return 1 + sum(bool(other[width] < gaps[name][width]) for other in gaps.values())

        return {
            name: {
                "rank": rank(name, 0),
                "tied_with": [other for other in found if other != name and not found[name].differs_from(found[other])],
                "by_sigma": {
                    f"{sigma:g}": {"das": score(found[name].gaps[width]), "rank": rank(name, width)}
                    for width, sigma in sorted(enumerate(sigmas), key=lambda entry: entry[1])
                },
            }
            for name in sorted(found, key=lambda name: rank(name, 0))
        }

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        sets = self.sets_in(metrics)
        yield Intervals(
            title="Scores with their 95% intervals",
            values={name: (own["ci_low"], own["das"], own["ci_high"]) for name, own in sets.items()},
        )
        yield ranking(sets, metrics)
        if len(sets) > 1:
            yield ranks_by_sigma(sets)
        yield Scatter(
            title="Map of the sets",
            note="A sample of each. Sets that overlap in these two directions may still differ in the others.",
            series=self._map,
            x_label="first principal component",
            y_label="second principal component",
        )


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def _settings(metrics: dict[str, Any]) -> str:
    proxy = metrics["proxy"]
    cut = "" if proxy["truncated"] is None else f", {_share(proxy['truncated'])} truncated"
    encoder = f"Encoder {metrics['encoder']}" if metrics["encoder"] else "Vectors as given"
    return f"{encoder}; sigma {metrics['sigma']:g}; proxy: {proxy['sample']:,} of {proxy['rows']:,} rows{cut}."


def ranking(sets: dict[str, dict[str, Any]], metrics: dict[str, Any]) -> Table:
    linear = metrics["method"] == "linear"
    return Table(
        title="Alignment with the proxy",
        note=f"Closer to 0 is better. {_settings(metrics)}",
        printed=True,
        columns=[
            *("rank", "set", "DAS", *["error"] * linear, "95% interval", "corrected", "sample", "rows", "truncated"),
            "cannot be told from",
        ],
        rows=[
            [
                *(own.get("rank", 1), name, f"{own['das']:.4f}"),
                *([f"{own['approximation_error']:.1e}"] if linear else []),
                f"{own['ci_low']:.4f} to {own['ci_high']:.4f}",
                "-" if own["corrected"] is None else f"{own['corrected']:.4f}",
                *(own["sample"], own["rows"], _share(own["truncated"]), ", ".join(own.get("tied_with", ()))),
            ]
            for name, own in sets.items()
        ],
    )


def ranks_by_sigma(sets: dict[str, dict[str, Any]]) -> Table:
    return Table(
        title="Rank at other kernel widths",
        note="A ranking that changes with sigma is a weak one.",
        columns=["set", *(f"sigma {sigma}" for sigma in next(iter(sets.values()))["by_sigma"])],
        rows=[[name, *(at["rank"] for at in own["by_sigma"].values())] for name, own in sets.items()],
    )
