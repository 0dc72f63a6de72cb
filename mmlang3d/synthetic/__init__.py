"""Seeded, furnished rooms with sentences, written in the real data sets' formats."""
