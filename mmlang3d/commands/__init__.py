"""One module per tool. Each imports its heavy parts late, so that ``--help`` is quick."""
