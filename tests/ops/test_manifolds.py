import math

import pytest
import torch
from torch.testing import assert_close

from mmlang3d.ops.attention import lorentz, oblique

geoopt = pytest.importorskip("geoopt")
CURVATURES = [0.1, 1.0, 2.5]


def tangents(count=7):
    return torch.randn(count, 6, dtype=torch.float64) / 2


def embedded(x, c):
    """geoopt's coordinates, time first."""
    return torch.cat([lorentz.time_part(x, c), x], dim=-1)


def hyperboloid(c):
    return geoopt.Lorentz(k=torch.tensor(1 / c, dtype=torch.float64))


@pytest.mark.parametrize("c", CURVATURES)
def test_exponential_map_agrees_with_geoopt(c):
    u = tangents()
    expected = hyperboloid(c).expmap0(torch.nn.functional.pad(u, (1, 0)))
    assert_close(embedded(lorentz.exp0(u, c), c), expected)


@pytest.mark.parametrize("c", CURVATURES)
def test_lorentz_distance_agrees_with_geoopt(c):
    x, y = lorentz.exp0(tangents(), c), lorentz.exp0(tangents(5), c)
    expected = hyperboloid(c).dist(embedded(x, c)[:, None], embedded(y, c)[None])
    assert_close(lorentz.pairwise_distance(x, y, c), expected)


@pytest.mark.parametrize("c", CURVATURES)
@pytest.mark.parametrize("size", [0, 1e-9, 1e-3, 1, 2])
def test_logarithm_undoes_the_exponential_map(c, size):
    u = tangents() * size
    assert_close(lorentz.log0(lorentz.exp0(u, c), c), u, atol=1e-15, rtol=1e-9)


@pytest.mark.parametrize("c", CURVATURES)
def test_distance_from_the_origin_is_the_tangent_length(c):
    u = tangents()
    distance = lorentz.pairwise_distance(lorentz.exp0(u, c), torch.zeros(1, 6).double(), c)
    assert_close(distance[:, 0], u.norm(dim=1))


@pytest.mark.parametrize("c", CURVATURES)
def test_centroid_of_two_points_is_their_geodesic_midpoint(c):
    x = lorentz.exp0(tangents(2), c)
    middle = lorentz.centroid(torch.full((1, 2), 0.5, dtype=torch.float64), x, c)
    (a, b), manifold = embedded(x, c), hyperboloid(c)
    assert_close(embedded(middle, c)[0], manifold.expmap(a, manifold.logmap(a, b) / 2))


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_oblique_distance_agrees_with_a_product_of_geoopt_spheres(columns):
    x, y = (oblique.project(torch.randn(n, 24, dtype=torch.float64), columns) for n in (7, 5))
    spheres = geoopt.ProductManifold(*[(geoopt.Sphere(), 24 // columns)] * columns)
    assert spheres.check_point_on_manifold(x)
    expected = spheres.dist(x[:, None].expand(7, 5, 24), y[None].expand(7, 5, 24))
    assert_close(oblique.pairwise_distance(x, y, columns), expected)


def test_distances_are_symmetric_and_obey_the_triangle_inequality():
    unit, curved = oblique.project(tangents(20), 2), lorentz.exp0(tangents(20), 1.0)
    for d in (
        oblique.pairwise_distance(unit, unit, 2),
        lorentz.pairwise_distance(curved, curved, 1),
    ):
        assert_close(d, d.T)
        assert (d[:, None] <= d[:, :, None] + d[None] + 1e-9).all()


def test_the_clamp_bounds_oblique_distance():
    x = torch.tensor([[1.0, 0], [-1, 0]], dtype=torch.float64)
    nearest, farthest = oblique.pairwise_distance(x, x)[0].tolist()
    assert nearest == pytest.approx(0.014142, abs=1e-6)
    assert farthest == pytest.approx(math.pi - 0.014142, abs=1e-6)
