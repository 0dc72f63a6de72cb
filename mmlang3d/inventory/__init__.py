"""A room's objects as a list to correct, save and export. Needs no torch."""

from .editable import EditableRoom, open_room

__all__ = ["EditableRoom", "open_room"]
