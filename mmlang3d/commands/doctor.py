"""Report versions, kernel back ends, Java and conflicts. Exits with 1 if there is a problem."""

import argparse

from .environment.doctor import examine


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="mmlang3d doctor", description=__doc__).parse_args(arguments)
    report = examine()
    print(report)
    return int(bool(report.problems))
