"""Seeded, furnished rooms with sentences, written in the real data sets' formats."""

from .simple.export import write_rooms
from .simple.layout import Room, generate_room

__all__ = ["Room", "generate_room", "write_rooms"]
