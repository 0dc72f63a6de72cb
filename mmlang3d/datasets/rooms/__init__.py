"""Seeded, furnished rooms with sentences, written in the real data sets' formats."""

from .export import write_rooms
from .layout import Room, generate_room

__all__ = ["Room", "generate_room", "write_rooms"]
