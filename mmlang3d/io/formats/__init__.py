"""One reader for each kind of point cloud or mesh file. Each gives a ``Cloud``."""
