"""Files of sentences and of boxes."""
