"""The parser as the decoupler of a ViewSRD config, on the three data sets' own sentences."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from mmlang3d.zeroshot import ParserDecoupler

from mmlang3d.io import read_references


@pytest.mark.skipif("MMLANG3D_TEST_DATA" not in os.environ, reason="needs MMLANG3D_TEST_DATA")
@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("referit3d/sr3d_train_sample.csv", 0.99),
        ("referit3d/nr3d_train_sampled1000.csv", 0.7),
        ("scanrefer/ScanRefer_filtered_train.json", 0.8),
    ],
)
def test_most_sentences_of_each_data_set_are_decoupled(name, least):
    rows = read_references(Path(os.environ["MMLANG3D_TEST_DATA"], name))
    rows, decoupler = rows[:: len(rows) // 300], ParserDecoupler()
    decoupled = [decoupler.decouple(row.query) for row in rows]
    assert sum(bool(parts.rewrites) for parts in decoupled) >= least * len(rows)


@pytest.mark.slow
def test_the_grounder_does_not_load_the_room_generator():
    check = "import sys, mmlang3d.zeroshot; sys.exit('mmlang3d.synthetic.assets' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
