"""Rooms, and furniture that stands in touching groups."""
