"""`das.diversity`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from dataprep import Context, Gathered, RunFolder, in_thread
from dataprep.panels import Panel, Table
from dataprep_das.steps import Measures, Sample, limit


class Diversity(Measures):
    """Measure how varied the rows are: the Vendi score, and the mean cosine distance to the centroid."""

    sample: Sample = Field("all", description="Rows drawn from each set. The Vendi score grows with their number.")

    async def decide(self, data: Gathered, ctx: Context) -> None:
        from dataprep_das.candidates import Candidates
        from dataprep_das.spread import centroid_distance, vendi

        candidates, sets = await in_thread(Candidates, data), {}
        for name, points in await candidates.samples(limit(self.sample), ctx):
            sets[name] = {
                "vendi": await in_thread(vendi, points.vectors),
                "centroid_distance": centroid_distance(points.vectors),
                "rows": len(candidates.members[name]),
            } | points.about()
        self.record(ctx, sets, encoder=points.encoder)

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        yield Table(
            title="Diversity",
            printed=True,
            note="The Vendi score is the effective number of distinct rows. Compare it at equal sample sizes.",
            columns=["set", "sample", "Vendi score", "distance to centroid"],
            rows=[
                [name, found["sample"], round(found["vendi"], 2), round(found["centroid_distance"], 4)]
                for name, found in self.sets_in(metrics).items()
            ],
        )
