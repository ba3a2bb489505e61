import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from dataprep_das import greedy, kernel
from dataprep_das.alignment import Target


def cloud(rng, rows, width=16, shift=0.0):
    vectors = rng.standard_normal((rows, width))
    vectors[:, 0] += 2
    vectors[:, 1] += shift
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def reference(x, y, sigma=1.0):
    x, y = x.astype(float), y.astype(float)
    own, proxy, across = (rbf_kernel(a, b, gamma=0.5 / sigma**2).mean() for a, b in ((x, x), (y, y), (x, y)))
    return -np.sqrt(max(0, own + proxy - 2 * across))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 30), st.sampled_from([0.05, 0.5, 1, 7]), st.booleans())
def test_any_shape_matches_scikit_learn_and_is_never_nan(n, m, width, sigma, copies):
    rng = np.random.default_rng(n * 100 + m)
    x, y = cloud(rng, n, width, 1), cloud(rng, m, width)
    if copies:
        x[:] = y[:] = x[0]
    found = Target(y, [sigma]).align(x)
    low, high = found.interval
    assert found.das == pytest.approx(reference(x, y, sigma), abs=1e-6)
    assert -(2**0.5) <= low <= found.das <= high <= 0
    assert found.corrected is None if min(n, m) == 1 else found.corrected >= found.das - 1e-6


@pytest.mark.parametrize(("shift", "sigma"), [(3, 1), (0, 1), (0, 0.5), (0, 4), (0, 30)])
def test_single_precision_tiles_stay_within_a_millionth(shift, sigma):
    rng = np.random.default_rng(0)
    x, y = cloud(rng, 2300, 256, shift), cloud(rng, 2100, 256)
    assert kernel.Kernel.chosen([sigma], len(x), y, "cpu").precision == "float32"
    assert Target(y, [sigma], "cpu").align(x).das == pytest.approx(reference(x, y, sigma), abs=1e-6)


@pytest.mark.parametrize("kind", ["apart", "alike", "copies", "axes"])
def test_integer_tiles_stay_within_a_millionth(monkeypatch, kind):
    monkeypatch.setattr(kernel, "INTEGER_WORK", 0)
    monkeypatch.setattr(kernel, "has_vnni", lambda: True)
    rng = np.random.default_rng(0)
    x, y = cloud(rng, 4001, 129, 3 * (kind == "apart")), cloud(rng, 4100, 129)
    if kind == "copies":
        x[:], y[:] = x[0], y[0]
    if kind == "axes":
        x = -np.eye(129, dtype=np.float32)[rng.integers(5, size=len(x))]
    assert kernel.Kernel.chosen([1], len(x), y, "cpu").precision == "int16"
    expected = reference(x[:1], y[:1]) if kind == "copies" else reference(x, y)
    assert Target(y, device="cpu").align(x).das == pytest.approx(expected, abs=1e-6)


def test_a_large_set_against_itself_in_another_order_scores_zero():
    x = cloud(np.random.default_rng(0), 2100, 256)
    assert Target(x).align(x[::-1]).das == pytest.approx(0, abs=1e-6)


def test_the_corrected_score_is_the_unbiased_estimator():
    rng = np.random.default_rng(0)
    x, y = cloud(rng, 30, shift=3).astype(float), cloud(rng, 50).astype(float)
    own, proxy = (rbf_kernel(side, gamma=0.5)[~np.eye(len(side), dtype=bool)].mean() for side in (x, y))
    expected = -np.sqrt(own + proxy - 2 * rbf_kernel(x, y, gamma=0.5).mean())
    assert Target(y).align(x).corrected == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("shift", [0, 0.6, 3])
def test_intervals_cover_the_true_score_and_equals_are_seldom_told_apart(shift):
    rng = np.random.default_rng(1)
    goal = cloud(rng, 1500)
    source = cloud(rng, 1500, shift=shift) if shift else goal
    true, covered, apart = reference(source, goal) if shift else 0, 0, 0
    for _ in range(400):
        target = Target(goal[rng.integers(1500, size=90)])
        first, second = (target.align(source[rng.integers(1500, size=60)]) for _ in range(2))
        covered += first.interval[0] <= true <= first.interval[1]
        apart += first.differs_from(second)
    assert 0.92 <= covered / 400 <= 0.985
    assert apart / 400 <= 0.075


def test_the_linear_method_visits_few_pairs_and_states_its_error(monkeypatch):
    monkeypatch.setattr(kernel, "LINEAR_TILE", 100)
    within = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        # Sorted files are common, and blocks of neighbours would be far off.
        x, y = np.concatenate([cloud(rng, 400, shift=3), cloud(rng, 330, shift=-1)]), cloud(rng, 250 + 40 * seed)
        found = Target(y, linear=True).align(x)
        assert found.own.pairs < 100 * len(x) / 2
        assert 0 < found.approximation_error < 0.01
        within.append(abs(found.das - reference(x, y)) <= found.approximation_error)
    assert sum(within) >= 26


@pytest.mark.parametrize("shortlist", [3, 100])
def test_herding_takes_the_row_that_helps_most_at_each_step(monkeypatch, shortlist):
    monkeypatch.setattr(greedy, "AHEAD", 3)
    monkeypatch.setattr(greedy, "SHORTLIST", shortlist)
    rng = np.random.default_rng(0)
    x, y, best = cloud(rng, 25, shift=1), cloud(rng, 20), []
    for _ in range(12):
        best.append(max(set(range(25)) - set(best), key=lambda row: reference(x[[*best, row]], y)))
    assert greedy.herd(x, rbf_kernel(x, y, gamma=0.5).mean(1).astype(float), 12, 1.0) == best


@pytest.mark.parametrize(("free", "precision"), [(40 << 30, "float16"), (100 << 20, "float32")])
def test_a_gpu_that_a_server_has_filled_is_left_alone(monkeypatch, free, precision):
    monkeypatch.setattr(kernel, "has_gpu", lambda: True)
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda: (free, 80 << 30))
    proxy = np.ones((100, 384), np.float32)
    assert kernel.Kernel.chosen([1], 200_000, proxy, "auto").precision == precision


def test_the_gpu_kernel_matches_scikit_learn():
    """On a GPU if there is one, and otherwise in Triton's interpreter, which must be chosen before the import."""
    pytest.importorskip("triton")
    environment = os.environ | ({} if kernel.has_gpu() else {"TRITON_INTERPRET": "1"})
    done = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 1e-5


def test_the_gpu_kernel_compiles_for_an_h100(tmp_path, monkeypatch):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    from dataprep_das import fused

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    constants = {"WIDTHS": 2, "SAME": True} | {
        name: getattr(fused, name) for name in ("BLOCK", "DEPTH", "GROUP", "UNIT")
    }
    types = ["*fp16"] * 2 + ["*fp32"] * 3 + ["*i64"] * 3 + ["i32"] * 3 + ["constexpr"] * 6
    source = triton.compiler.ASTSource(fused._sums, dict(zip(fused._sums.arg_names, types, strict=True)), constants)
    assert "wgmma" in triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 8}).asm["ptx"]


if __name__ == "__main__":
    kernel.has_gpu, kernel.GPU_TILE = lambda: True, 1100
    rng, sigmas = np.random.default_rng(0), [1, 0.5]
    errors = []
    for n, m, shift in ((1200, 300, 3), (300, 1050, 0)):
        x, y = cloud(rng, n, 100, shift), cloud(rng, m, 100)
        found, exact = (Target(y, sigmas, device).align(x) for device in ("cuda", "cpu"))
        errors += [abs(-(gap**0.5) - reference(x, y, sigma)) for gap, sigma in zip(found.gaps, sigmas, strict=True)]
        errors += np.abs(np.subtract(found.interval, exact.interval)).tolist()
    print(max(errors))
