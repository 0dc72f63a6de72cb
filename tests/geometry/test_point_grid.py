import numpy as np

from mmlang3d.geometry.boxes import points_in_box
from mmlang3d.geometry.point_grid import PointGrid


def test_the_grid_finds_what_a_search_of_all_points_finds():
    rng = np.random.default_rng(0)
    points = rng.uniform(-6, 6, (5000, 3)).round(1)  # so that many lie on borders
    points[:4] = [[np.nan] * 3, [np.inf, 0, 0], [1e9, -1e9, 0], [-1e9, 1e9, 0]]
    boxes = np.c_[rng.integers(-7, 7, (50, 3)), rng.integers(0, 8, (50, 3))].astype(float)
    grid, found = PointGrid(points), 0
    for box in (*boxes, np.array([1e9, -1e9, 0, 2, 2, 2])):
        rows = grid.rows_in(box)
        assert np.array_equal(rows, points_in_box(points, box))
        found += len(rows)
    assert found > 1000 and rows.tolist() == [2]
