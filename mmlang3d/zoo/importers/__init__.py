"""Other projects' checkpoints, turned into ours."""
