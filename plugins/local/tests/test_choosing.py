from collections import Counter

import numpy as np
import pytest
import torch

from dataprep_local.choosing import Sampler, next_tokens
from dataprep_local.devices import choose

CHANCES = [0.1, 0.5, 0.0, 0.15, 0.25]


class Allows:
    def __init__(self, *tokens):
        self.tokens = tokens

    def compute_bitmask(self):
        return sum(1 << token for token in self.tokens).to_bytes(4, "little")


def chosen(samplers):
    return next_tokens(torch.tensor([CHANCES] * len(samplers), device=choose()[0]).log(), samplers)


@pytest.mark.parametrize(
    ("temperature", "top_p", "grammar", "weights"),
    [
        (1, 1, None, {0: 10, 1: 50, 3: 15, 4: 25}),
        (0.5, 1, None, {0: 100, 1: 2500, 3: 225, 4: 625}),
        (1, 0.8, None, {1: 50, 3: 15, 4: 25}),
        (1, 1, Allows(0, 2, 4), {0: 10, 4: 25}),
        (0, 1, Allows(0, 3), {3: 1}),
        (1e-60, 0.9, None, {1: 1}),
    ],
)
def test_tokens_come_as_often_as_their_chances_say(temperature, top_p, grammar, weights):
    found = Counter(chosen([Sampler(temperature, top_p, np.random.default_rng(n), grammar) for n in range(4000)]))
    expected = {token: 4000 * weight / sum(weights.values()) for token, weight in weights.items()}
    assert dict(found) == pytest.approx(expected, abs=90)


def test_a_reply_gets_the_same_token_whatever_else_is_in_the_batch():
    def samplers():
        settings = [(0, 1, None), (1, 1, Allows(0, 3)), (2, 0.6, None), (0.7, 1, None)] * 25
        return [Sampler(t, p, np.random.default_rng(n), grammar) for n, (t, p, grammar) in enumerate(settings)]

    assert chosen(samplers()) == [chosen([alone])[0] for alone in samplers()]
