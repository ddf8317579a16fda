#!/usr/bin/env python3
"""Times sheaf and the tools that a user would pick instead, in one run, and prints Markdown.

Usage: compare_peers.py openmp|cuda [PROBLEM...] [--build DIR]
Every figure is a median after a warm-up, in double precision. A peer that is not installed is
reported as absent. To add a problem, write a module in peers/ with a compare() function.
"""

import argparse
import importlib
import os
import pathlib

from peers.harness import Harness

PROBLEMS = ["linear", "methods", "eigenvalues", "fem", "calculix", "meshes", "gp", "vecchia", "kde", "scan", "tracks", "python"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("space", choices=["openmp", "cuda"])
    parser.add_argument("problems", nargs="*", default=PROBLEMS, help=", ".join(PROBLEMS))
    parser.add_argument("--build", type=pathlib.Path, help="default: build/SPACE")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    build = options.build or pathlib.Path(__file__).resolve().parent.parent / "build" / options.space
    harness = Harness(build / "bin", options.space, options.threads)
    for problem in options.problems:
        importlib.import_module(f"peers.{problem}").compare(harness)


if __name__ == "__main__":
    main()
