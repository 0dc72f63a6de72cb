"""Template captions and referring sentences about a generated room."""
