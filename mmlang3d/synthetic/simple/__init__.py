"""The simple style: about ten pieces of block furniture that never touch."""
