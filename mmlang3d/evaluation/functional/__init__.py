"""The scores as plain functions of arrays and sentences. Needs no torch."""
