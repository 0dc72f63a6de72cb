"""Training targets, and what else serves a task without being a layer."""
