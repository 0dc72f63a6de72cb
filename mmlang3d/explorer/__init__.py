"""The pictures of a user's room, and the local page in which it is asked and corrected."""
