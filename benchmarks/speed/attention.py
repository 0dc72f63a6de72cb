"""Our attention and point ops beside the alternatives. Needs only torch, and Triton on a GPU.

Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial
from importlib import util
from pathlib import Path
from typing import Any

import torch
from measure import (
    Work,
    describe_machine,
    gpu_time,
    median_seconds,
    peak_megabytes,
    ran_on_kernels,
    silence_all_but_fallbacks,
    verdict,
)
from torch import Tensor
from torch.nn.functional import normalize, pad
from torch.nn.functional import scaled_dot_product_attention as sdpa

from mmlang3d import ops
from mmlang3d.compat.allocator import reuse_freed_memory
from mmlang3d.compat.precision import fast_cpu_matmul
from mmlang3d.ops.attention import lorentz, oblique

Attention = Callable[..., Tensor]

GEODESIC: dict[str, Attention] = {
    "oblique": ops.oblique_attention,
    "lorentz": ops.lorentz_attention,
}
ENCODER = ((2048, 0.16), (1024, 0.64), (1024, 1.44))  # tokens and radius of each layer
GPU_LIMITS = {"oblique": 1.5, "lorentz": 2.5}  # in times SDPA, with backward
CPU_LIMIT = 1.2
PARTS = ("dense", "rivals", "radius", "memory", "points")


def random_tokens(batch: int, count: int, device: str, dtype: torch.dtype) -> list[Tensor]:
    """q, k and v, with four heads of 64."""
    shape = (batch, 4, count, 64)
    return [torch.randn(shape, device=device, dtype=dtype, requires_grad=True) for _ in range(3)]


def run(op: Attention, tokens: list[Tensor], upstream: Tensor | None = None) -> list[Tensor]:
    """The output and, given its ``upstream`` gradient, the gradients of q, k and v."""
    with torch.set_grad_enabled(upstream is not None):
        out = op(*tokens)
    return [out] if upstream is None else [out, *torch.autograd.grad(out, tokens, upstream)]


def flex_oblique(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    from torch.nn.attention.flex_attention import flex_attention

    def score(cosine: Tensor, *_: Tensor) -> Tensor:
        return -cosine.clamp(oblique.COSINE_MARGIN - 1, 1 - oblique.COSINE_MARGIN).acos()

    q, k, v = (normalize(x.float(), dim=-1).to(x.dtype) for x in (q, k, v))
    return flex_attention(q, k, v, lambda s, b, h, i, j: score(s), scale=1.0)


def flex_lorentz(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    from torch.nn.attention.flex_attention import flex_attention

    def score(cosh: Tensor) -> Tensor:
        return (-cosh.clamp_min(lorentz.MIN_COSH).acosh()).exp()

    def lifted(x: Tensor, sign: int = 1) -> Tensor:
        space = lorentz.exp0(x.float() / 8, 1.0)
        point = torch.cat([sign * space, lorentz.time_part(space, 1.0)], dim=-1).to(x.dtype)
        return pad(point, (0, 15)) if x.is_cuda else point  # a GPU loads rows of 65 slowly

    mean: Any = flex_attention(
        lifted(q, -1), lifted(k), lifted(v), lambda s, b, h, i, j: score(s), scale=1.0
    )
    space, time = mean[..., :65].float().split([64, 1], dim=-1)
    centroid = space * (time.square() - space.square().sum(-1, keepdim=True)).clamp_min(1).rsqrt()
    return (8 * lorentz.log0(centroid, 1.0)).to(q.dtype)


def dense(device: str, kernel: str) -> list[bool]:
    """Beside the fastest dot-product attention in the same precision, be it torch's or ours."""
    batch, dtype = (8, torch.bfloat16) if device == "cuda" else (2, torch.float32)
    tokens = random_tokens(batch, 2048, device, dtype)
    upstream, results = torch.randn_like(tokens[2]), []
    flat: dict[str, Any] = {"SDPA": sdpa}
    modes: dict[str, Tensor | None] = {"forward + backward": upstream}
    if device == "cpu":  # a GPU's ten minutes go to what its targets name
        flat["our dot product"] = partial(ops.dot_product_attention, backend=kernel)
        modes = {"forward": None, **modes}
    ours = {name: partial(op, backend=kernel) for name, op in GEODESIC.items()}
    for mode, gradient in modes.items():
        print(f"\nDense, {mode}, {tuple(upstream.shape)} {dtype}")
        works = {name: partial(run, op, tokens, gradient) for name, op in (flat | ours).items()}
        results += [ran_on_kernels(name, work) for name, work in works.items()]
        times = median_seconds(works, device)
        for name, work in works.items():
            print_timing(name, times, work, device)
        for name in GEODESIC if gradient is not None else ():
            ratio = times[name] / min(times[rival] for rival in flat)
            limit = GPU_LIMITS[name] if device == "cuda" else CPU_LIMIT
            results.append(verdict(f"{name} / the fastest dot product", ratio, at_most=limit))
    return results


def print_timing(name: str, times: dict[str, float], work: Work, device: str) -> None:
    print(
        f"  {name:<16}{1000 * times[name]:9.2f} ms{times[name] / times['SDPA']:7.2f} x SDPA"
        f"{peak_megabytes(work, device):8.0f} MB"
    )
    if device == "cuda":
        print(f"{'':<18}{gpu_time(work)}")


def rivals(device: str, kernel: str) -> list[bool]:
    """Beside other ways to compute the same geodesic attention, and against float64."""
    batch, dtype = (8, torch.bfloat16) if device == "cuda" else (1, torch.float32)
    tokens = random_tokens(batch, 2048, device, dtype)
    upstream, results = torch.randn_like(tokens[2]), []
    for (name, op), flex in zip(GEODESIC.items(), (flex_oblique, flex_lorentz), strict=True):
        print(f"\nOther forms of {name}, forward + backward, {tuple(upstream.shape)} {dtype}")
        eager = partial(op, backend="reference")
        forms: dict[str, Any] = {"SDPA": sdpa, "ours": partial(op, backend=kernel), "eager": eager}
        # FlexAttention has no backward pass on a CPU.
        rival, function = ("flex", flex) if device == "cuda" else ("compiled", eager)
        works = {title: partial(run, form, tokens, upstream) for title, form in forms.items()}
        results.append(ran_on_kernels("ours", works["ours"]))
        try:
            (compiled := partial(run, torch.compile(function), tokens, upstream))()
            works[rival] = compiled
        except Exception as error:
            print(f"  {rival} does not run here ({type(error).__name__})")
        times = median_seconds(works, device, rounds=7 if device == "cuda" else 3)
        for title, work in works.items():
            print_timing(title, times, work, device)
        ratio = times["ours"] / times.get(rival, torch.nan)
        results.append(verdict(f"ours / {rival}", ratio, at_most=1))
        exact = run(eager, [x.double() for x in tokens], upstream.double())
        pairs = zip(works["ours"](), exact, strict=True)
        worst = max(((a - b).abs().max() / b.abs().max()).item() for a, b in pairs)
        tolerance = 1e-4 if dtype == torch.float32 else 3e-2
        results.append(verdict("error against float64", worst, at_most=tolerance))
    return results


def box_room(size: tuple[float, float, float]) -> Tensor:
    """(1, 40000, 3) points on a room's floor and walls, in metres."""
    points = torch.rand(40_000, 3)
    face = torch.randint(6, (len(points),)).clamp_max(4)
    points[torch.arange(len(points)), face // 2] = (face % 2).float()
    return (points * torch.tensor(size))[None]


def real_room(data: Path) -> Tensor:
    """40,000 vertices of scene0000_00, from its mmdet3d file, which needs no reader."""
    content = bytearray((data / "scannet/scene0000_00.bin").read_bytes())
    points = torch.frombuffer(content, dtype=torch.float32).view(-1, 6)[:, :3]
    return points[torch.randperm(len(points))[:40_000]][None]


def radius(device: str, kernel: str, title: str, cloud: Tensor, target: float) -> list[bool]:
    batch, dtype = (8, torch.bfloat16) if device == "cuda" else (1, torch.float32)
    xyz = ops.gather_points(cloud, ops.furthest_point_sample(cloud, 2048)).to(device)
    xyz = xyz.expand(batch, -1, -1)
    layers = [(xyz[:, :n], r, random_tokens(batch, n, device, dtype)) for n, r in ENCODER]
    masks = [ops.radius_neighbors(points, r).to_mask() for points, r, _ in layers]
    print(
        f"\n{title}: the layers keep {', '.join(f'{m.float().mean():.2%}' for m in masks)} of pairs"
    )

    def ours(op: Attention, backward: bool) -> None:
        for points, r, tokens in layers:
            near = partial(op, neighbors=ops.radius_neighbors(points, r), backend=kernel)
            run(near, tokens, tokens[2] if backward else None)

    def masked(backward: bool) -> None:  # its masks are given, at no cost
        for (_, _, tokens), mask in zip(layers, masks, strict=True):
            run(partial(sdpa, attn_mask=mask), tokens, tokens[2] if backward else None)

    results = []
    for mode, backward in (("forward", False), ("forward + backward", True)):
        works: dict[str, Any] = {
            "masked SDPA": partial(masked, backward),
            "oblique": partial(ours, ops.oblique_attention, backward),
            "dot product": partial(ours, ops.dot_product_attention, backward),
        }
        results += [ran_on_kernels(name, work) for name, work in works.items()]
        times = median_seconds(works, device, rounds=15)
        print(f"  {mode}: " + ", ".join(f"{name} {1000 * t:.2f} ms" for name, t in times.items()))
        if device == "cuda":
            print(*(f"    {name}: {gpu_time(work)}" for name, work in works.items()), sep="\n")
        if device == "cpu" or backward:
            speedup = times["masked SDPA"] / times["oblique"]
            results.append(verdict("masked SDPA / oblique", speedup, at_least=target))
    return results


def memory(device: str, kernel: str) -> list[bool]:
    print("\nPeak memory, forward + backward, from 2,048 to 20,480 tokens")
    results, room = [], box_room((8, 8, 2.5)).to(device)
    for name, near in (("oblique", False), ("lorentz", False), ("oblique", True)):
        peaks: list[float] = []
        for count in (2048, 20_480):
            tokens = random_tokens(1, count, device, torch.float32)
            neighbors = ops.radius_neighbors(room[:, :count], 1.44) if near else None
            op = partial(GEODESIC[name], neighbors=neighbors, backend=kernel)
            work = partial(run, op, tokens, tokens[2])
            if not peaks:
                work()  # loading the kernel must not count as the small case's memory
            peaks.append(peak_megabytes(work, device))
        title = f"{name}{', within 1.44 m' * near}, {peaks[0]:.0f} to {peaks[1]:.0f} MB"
        results.append(verdict(title, peaks[1] / peaks[0], at_most=12))
    return results


def points(device: str, kernel: str, cloud: Tensor) -> list[bool]:
    print("\nFurthest point sampling, 40,000 to 2,048; and ball query about those")
    cloud = cloud.to(device)
    centers = ops.gather_points(cloud, ops.furthest_point_sample(cloud, 2048))
    works: dict[str, Any] = {}
    for backend in (kernel, "reference"):
        works[f"sampling, {backend}"] = partial(
            ops.furthest_point_sample, cloud, 2048, backend=backend
        )
        works[f"ball query, {backend}"] = partial(
            ops.ball_query, 0, 0.2, 64, cloud, centers, backend=backend
        )
    others = {}
    if device == "cpu" and util.find_spec("fpsample"):
        import fpsample

        array = cloud[0].numpy()
        others["fpsample kdtree"] = partial(fpsample.bucket_fps_kdtree_sampling, array, 2048)
        for height in (5, 7, 9):
            others[f"fpsample kdline {height}"] = partial(
                fpsample.bucket_fps_kdline_sampling, array, 2048, height
            )
    times = median_seconds(works | others, device, rounds=5)
    for name, seconds in times.items():
        print(f"  {name:<24}{1000 * seconds:9.2f} ms")
    if not others:
        print("  (fpsample is compared on the CPU, if it is installed)")
        return []
    ratio = times[f"sampling, {kernel}"] / min(times[name] for name in others)
    return [verdict("ours / fpsample's best", ratio, at_most=1)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    options = parser.parse_args()
    device, kernel = options.device, {"cpu": "cpu", "cuda": "triton"}[options.device]
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU")
    silence_all_but_fallbacks()
    torch.manual_seed(0)
    print(describe_machine(device))
    title, cloud = "An empty room of 8 m (no --data)", box_room((8, 8, 2.5))
    if options.data:
        title, cloud = "scene0000_00", real_room(options.data)
    results = memory(device, kernel) if "memory" in options.only else []
    reuse_freed_memory()  # as training does
    with fast_cpu_matmul(device):  # which nearly doubles the speed of SDPA on AMD processors
        results += dense(device, kernel) if "dense" in options.only else []
        if "radius" in options.only:
            results += radius(device, kernel, title, cloud, 3 if device == "cuda" else 8)
        if "radius" in options.only and device == "cpu":
            results += radius(device, kernel, "A small empty room", box_room((2.1, 2.1, 2.1)), 5)
        if "rivals" in options.only:
            results += rivals(device, kernel)
    if "points" in options.only:
        results += points(device, kernel, cloud)
    return int(not all(results))


if __name__ == "__main__":
    raise SystemExit(main())
