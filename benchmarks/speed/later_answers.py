"""A room's first answer, from bare points, against its later ones. Times are CPU time."""

from __future__ import annotations

import argparse
import sys
import time

import numpy as np
from measure import describe_machine, verdict

from mmlang3d.apis import GroundingInferencer
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.synthetic.sentences.templates import TemplateGenerator

UNSEEN = 20261230  # a seed that training does not use


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=5)
    ground, first, later = GroundingInferencer(device="cpu"), [], []
    for number in range(1 + parser.parse_args().rooms):
        rng = np.random.default_rng([UNSEEN, number])
        truth = generate_furnished_room(rng)
        opening, *others = (
            sentence.text for sentence in TemplateGenerator(truth, rng).sentences(25)
        )
        started = time.process_time()
        room = ground.room(np.hstack([truth.scan.points, truth.scan.colors]))
        room.ask(opening)
        first.append(time.process_time() - started)
        for text in others:
            started = time.process_time()
            room.ask(text)
            later.append(time.process_time() - started)
    # The very first room also loads the detector.
    slow, quick = float(np.median(first[1:])), float(np.median(later))
    print(describe_machine("cpu"))
    print(f"The first answer takes {slow:.2f} s, and a later one {1000 * quick:.1f} ms.")
    return not verdict("first over later", slow / quick, at_least=20)


if __name__ == "__main__":
    sys.exit(main())
