"""Whole tasks. They reach the models only through configs and registries."""
