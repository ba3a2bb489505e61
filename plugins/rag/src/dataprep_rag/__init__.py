"""Retrieval, and multi-hop questions that need it."""

from dataprep import Operator, hookimpl

API_VERSION = 1


@hookimpl
def dataprep_operators() -> list[type[Operator]]:
    from dataprep_rag import compose, export, facts, retrieve, verify

    return [
        retrieve.Retrieve,
        facts.Facts,
        compose.Deepen,
        compose.Widen,
        verify.Verify,
        retrieve.Negatives,
        verify.Score,
        export.Export,
    ]
