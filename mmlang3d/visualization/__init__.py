"""Pictures, with no display or OpenGL. Only ``visualizer`` needs MMDetection3D."""

from .picture import DrawnBox, Picture

__all__ = ["DrawnBox", "Picture"]
