"""The work around a paper: ablations over seeds, and comparing two runs."""
