"""Each kernel against the reference in float64. Triton's run on a GPU, or else interpreted."""

import random
from functools import partial

import pytest
import torch
from torch.testing import assert_close

from mmlang3d import ops
from mmlang3d.ops import native
from mmlang3d.ops.self_check import find_fault

HAS_GPU = torch.cuda.is_available()
TOLERANCES = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
OPS = {
    "dot": ops.dot_product_attention,
    "oblique": ops.oblique_attention,
    "lorentz": ops.lorentz_attention,
}
each_op = pytest.mark.parametrize("name", OPS)
each_kernel = pytest.mark.parametrize("kernel", ["cpu", "triton"])


def device_of(kernel):
    if kernel == "triton":
        pytest.importorskip("triton")
    return "cuda" if kernel == "triton" and HAS_GPU else "cpu"


@pytest.fixture
def with_bfloat16(monkeypatch):
    """Triton's interpreter holds bfloat16 as bits, which it cannot multiply and does not round."""
    if HAS_GPU:
        return
    tl = pytest.importorskip("triton.language")
    from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

    cast, dot = InterpreterBuilder.cast_impl, InterpreterBuilder.create_dot

    def widened(x):
        if x.dtype.scalar != tl.bfloat16:
            return x
        return TensorHandle((x.data.astype("uint32") << 16).view("float32"), tl.float32)

    def rounding_cast(builder, x, kind):
        if kind.scalar != tl.bfloat16:
            return cast(builder, widened(x), kind)
        bits = torch.tensor(x.data).bfloat16().view(torch.int16).numpy().view("uint16")
        return TensorHandle(bits, tl.bfloat16)

    def widening_dot(builder, a, b, *rest):
        return dot(builder, widened(a), widened(b), *rest)

    def constant(builder, value):
        return rounding_cast(builder, builder.get_fp32(value), tl.bfloat16)

    monkeypatch.setattr(InterpreterBuilder, "cast_impl", rounding_cast)
    monkeypatch.setattr(InterpreterBuilder, "create_dot", widening_dot)
    monkeypatch.setattr(InterpreterBuilder, "get_bf16", constant, raising=False)


def tokens(count, width, device, dtype=torch.float32, batch=(1, 2)):
    return torch.randn(*batch, count, width).to(device, dtype).requires_grad_()


def assert_agrees(op, kernel, q, k, v, **options):
    """The output and every gradient, relative to the largest entry of each."""
    results, upstream = [], torch.randn(*q.shape[:3], v.shape[3]).to(q)
    for backend, widen in ((kernel, lambda x: x), ("reference", lambda x: x.double())):
        given = {"q": q, "k": k, "v": v, **options}
        leaves = {
            n: widen(x).detach().requires_grad_()
            for n, x in given.items()
            if getattr(x, "requires_grad", 0)
        }
        out = op(**given | leaves, backend=backend)
        gradients = torch.autograd.grad(out, list(leaves.values()), widen(upstream))
        results.append(dict(zip(["out", *leaves], [out, *gradients], strict=True)))
    ours, exact = results
    assert ours["out"].dtype == q.dtype
    for name, expected in exact.items():
        # The floor is for a gradient that is zero or nearly cancels, as with a single key.
        scale = max(expected.abs().max(), 1 if expected.numel() == 1 else 0.05)
        assert (ours[name] - expected).abs().max() <= TOLERANCES[q.dtype] * scale, name


def check_random_case(seed, kernel, dtypes):
    """The seed draws the op, its options, the shapes, strides and masks."""
    pick, device = random.Random(seed), device_of(kernel)
    torch.manual_seed(seed)
    name, dtype = list(OPS)[seed % 3], pick.choice(dtypes)
    columns = pick.choice([1, 1, 2, 3]) if name == "oblique" else 1
    width, value_width = (pick.choice([9, 12, 36, 64, 128]) // columns * columns for _ in range(2))
    width = max(width, 12 * columns)  # in fewer dimensions, random vectors do reach the clamps
    batch, near = (pick.randint(1, 2), pick.randint(1, 3)), pick.random() < 0.4
    queries = pick.choice([1, 5, 16, 33, 64, 65, 130])
    keys = queries if near else pick.choice([1, 7, 48, 49, 100, 131])

    def strided(count, size):
        layout = pick.choice(["plain", "heads last", "every other", "shared"])
        if layout == "heads last":
            return tokens(batch[1], size, device, dtype, (batch[0], count)).transpose(1, 2)
        if layout == "every other":
            return tokens(count, 2 * size, device, dtype, batch)[..., ::2]
        return tokens(count, size, device, dtype, (1, 1) if layout == "shared" else batch).expand(
            *batch, -1, -1
        )

    def number():
        value = pick.uniform(0.4, 2)
        return pick.choice([value, torch.tensor(value, device=device, requires_grad=True)])

    options = {}
    if name == "oblique":
        options = {"tau": number(), "columns": columns, "normalize_value": pick.random() < 0.7}
    elif name == "lorentz":
        options = {"c": number(), "tau": number(), "score": pick.choice(["exp", "neg_distance"])}
        options["aggregation"] = pick.choice(["centroid", "tangent"])
    if near:
        xyz = torch.rand(batch[0], queries, 3).to(device)
        options["neighbors"] = ops.radius_neighbors(xyz, pick.choice([0.01, 0.3, 0.6, 5]))
    if kind := pick.choice([None, "bool", "float"]):
        shape = [pick.choice([size, size, 1]) for size in (*batch, queries, keys)][
            pick.randint(0, 2) :
        ]
        allowed = (torch.rand(shape) < pick.choice([0.1, 0.8])).to(device)
        bias = torch.randn(shape).to(device).masked_fill(~allowed, -torch.inf).requires_grad_()
        options["attn_mask"] = allowed if kind == "bool" else bias
    inputs = strided(queries, width), strided(keys, width), strided(keys, value_width)
    assert_agrees(OPS[name], kernel, *inputs, **options)


@pytest.mark.parametrize("instruction_set", native.INSTRUCTION_SETS)
@pytest.mark.parametrize(
    "seeds", [range(start, start + 40) for start in range(0, 200, 40)], ids=str
)
def test_cpu_kernel_on_random_cases(monkeypatch, instruction_set, seeds):
    monkeypatch.setenv("MMLANG3D_CPU", instruction_set)
    if native.instruction_set() != instruction_set:
        pytest.skip(f"this CPU has no {instruction_set}")
    for seed in seeds:
        check_random_case(seed, "cpu", [torch.float32, *TOLERANCES])


@pytest.mark.parametrize("seed", range(12 if HAS_GPU else 45))  # a GPU compiles each case anew
@pytest.mark.slow
def test_triton_kernel_on_random_cases(with_bfloat16, seed):
    check_random_case(seed, "triton", [torch.float32, *TOLERANCES])


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("name", ["oblique", "lorentz", "near"])
def test_triton_kernel_with_the_tiles_of_the_papers_heads(with_bfloat16, name, dtype):
    device, count = device_of("triton"), 1000 if HAS_GPU else 150
    q, k, v = (tokens(count, 64, device, dtype, (1, 1)) for _ in range(3))
    near = {"neighbors": ops.radius_neighbors(torch.rand(1, count, 3).to(device), 0.3)}
    options = near if name == "near" else {}
    assert_agrees(OPS.get(name, ops.oblique_attention), "triton", q, k, v, **options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("score", ["exp", "neg_distance"])
def test_triton_lorentz_kernel_in_half_precision_on_a_far_cluster(with_bfloat16, score, dtype):
    """Here space and time parts cancel to a hundredth, in distances, centroids and gradients."""
    device, center = device_of("triton"), 3.5 * torch.randn(64).sign()
    q, k, v = (center + 0.15 * torch.randn(1, 1, 40, 64) for _ in range(3))
    inputs = (x.to(device, dtype).requires_grad_() for x in (q, k, v))
    assert_agrees(ops.lorentz_attention, "triton", *inputs, score=score, tau=0.3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_triton_self_check_passes_in_half_precision_with_dropout(with_bfloat16, dtype):
    variant = {"dtype": dtype, "dropout": True}
    assert find_fault("lorentz_attention", torch.device(device_of("triton")), variant) is None


@each_kernel
@pytest.mark.parametrize("name", ["oblique", "lorentz"])
@pytest.mark.parametrize("size", [0, 1, 1e4])
def test_finite_where_keys_equal_queries(kernel, name, size):
    q = size * tokens(20, 64, device_of(kernel))
    out = OPS[name](q, q, q, backend=kernel)
    assert (
        out.isfinite().all()
        and torch.autograd.grad(out, q, torch.randn_like(out))[0].isfinite().all()
    )


@each_kernel
def test_a_row_of_huge_negative_biases_is_not_empty(kernel):
    q, k, v = (tokens(20, 64, device_of(kernel)) for _ in range(3))
    bias = torch.full((20, 20), torch.finfo(torch.float32).min, device=q.device)
    out = ops.dot_product_attention(q, k, v, attn_mask=bias, backend=kernel)
    assert_close(out, v.mean(2, keepdim=True).expand_as(out))
    assert_close(torch.autograd.grad(out.sum(), v)[0], torch.ones_like(v))


@each_kernel
def test_pairs_at_the_very_radius_are_those_of_the_reference(kernel):
    xyz = torch.randint(6, (1, 128, 3)).to(device_of(kernel)) * 0.1  # many pairs lie 0.3 apart
    neighbors, identity = (
        ops.radius_neighbors(xyz, 0.3),
        torch.eye(128, device=xyz.device)[None, None],
    )
    weights = ops.dot_product_attention(
        identity, identity, identity, neighbors=neighbors, backend=kernel
    )
    assert torch.equal(weights > 0, neighbors.to_mask())


@each_kernel
def test_dropout_is_seeded_even_and_the_same_going_back(kernel):
    q, k, v = (tokens(64, 64, device_of(kernel)) for _ in range(3))
    identity = torch.eye(64, device=q.device).expand_as(v)

    def attend(values, seed=0, p=0.3, backend=kernel):
        torch.manual_seed(seed)
        return ops.oblique_attention(
            q, k, values, normalize_value=False, dropout_p=p, backend=backend
        )

    kept = attend(identity) != 0
    assert kept.float().mean().item() == pytest.approx(0.7, abs=0.02)
    for other in (attend(identity, 1) != 0, kept.flip(1), kept.roll(1, 2), kept.roll(1, 3)):
        assert (kept == other).float().mean().item() == pytest.approx(0.7**2 + 0.3**2, abs=0.03)
    ours, expected = attend(v), (attend(identity, p=0, backend="reference") * kept / 0.7) @ v
    upstream = torch.randn_like(ours)
    assert_close(
        *([out, *torch.autograd.grad(out, (q, k, v), upstream)] for out in (ours, expected))
    )
    assert (attend(v, p=1) == 0).all()


@each_op
def test_cpu_results_do_not_depend_on_the_thread_count(name):
    q, k, v = (tokens(300, 32, "cpu") for _ in range(3))
    neighbors, before, results = (
        ops.radius_neighbors(torch.rand(1, 300, 3), 0.4),
        torch.get_num_threads(),
        [],
    )
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            out = OPS[name](q, k, v, neighbors=neighbors, backend="cpu")
            results.append([out, *torch.autograd.grad(out, (q, k, v), v)])
    finally:
        torch.set_num_threads(before)
    assert_close(*results, atol=1e-7, rtol=1e-6)


def _attend_in_worker(rows):
    torch.set_num_threads(2)  # small enough that torch's own ops do not wake its broken pool
    x = torch.stack(rows)[None]
    return ops.oblique_attention(x, x, x, backend="cpu")


def test_attention_runs_on_threads_in_a_forked_worker():
    x = torch.randn(4, 100, 16)
    expected = ops.oblique_attention(x[None], x[None], x[None], backend="cpu")
    load = partial(torch.utils.data.DataLoader, multiprocessing_context="fork", timeout=60)
    assert_close(next(iter(load(x, 4, num_workers=1, collate_fn=_attend_in_worker))), expected)


@pytest.mark.parametrize("count", [1, 130, 4500])
def test_triton_point_kernels_equal_the_references(count):
    device = device_of("triton")
    for xyz in (torch.rand(2, count, 3).to(device), torch.randint(4, (2, count, 3)).to(device) / 4):
        picked, expected = (
            ops.furthest_point_sample(xyz, 20, backend=b) for b in ("triton", "reference")
        )
        assert torch.equal(picked, expected)
        centers = torch.cat([ops.gather_points(xyz, picked), xyz[:, :1] + 50], dim=1)
        for options in ((0, 0.3, 12), (0.25, 0.5, 150)):
            found, expected = (
                ops.ball_query(*options, xyz, centers, backend=b) for b in ("triton", "reference")
            )
            assert torch.equal(found, expected)


@pytest.mark.slow
def test_the_ops_stay_in_one_compiled_graph():
    device = "cuda" if HAS_GPU else "cpu"

    def model(x, xyz, tau):
        centers = ops.gather_points(xyz, ops.furthest_point_sample(xyz, 40))
        neighbors = ops.radius_neighbors(centers, 0.5)
        x = ops.oblique_attention(x, x, x, tau=tau.exp(), neighbors=neighbors)
        x = ops.dot_product_attention(x, x, x, neighbors=neighbors)
        return ops.lorentz_attention(x, x, x, c=tau.exp()), ops.ball_query(0, 0.2, 4, xyz, centers)

    compiled, tau = (
        torch.compile(model, fullgraph=True),
        torch.zeros((), device=device, requires_grad=True),
    )
    x, xyz, results = tokens(40, 16, device), torch.rand(1, 200, 3, device=device), []
    for function in (compiled, model):
        out, groups = function(x, xyz, tau)
        results.append([out, groups, *torch.autograd.grad(out, (x, tau), x.detach())])
    assert_close(*results, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kernel", ["reference", "cpu", "triton"])
@pytest.mark.parametrize("score", ["exp", "neg_distance"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_lorentz_attention_keeps_its_digits_where_keys_equal_queries(
    with_bfloat16, kernel, score, dtype
):
    x = 7 * torch.randn(1, 2, 40, 64, device=device_of(kernel), dtype=dtype)
    exact = ops.lorentz_attention(*[x.double()] * 3, score=score, backend="reference")
    error = ops.lorentz_attention(x, x, x, score=score, backend=kernel) - exact
    assert error.norm() < 0.01 * exact.norm()
