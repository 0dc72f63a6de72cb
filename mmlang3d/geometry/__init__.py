"""Boxes, normals, floors and rays: NumPy maths that takes and gives plain arrays."""
