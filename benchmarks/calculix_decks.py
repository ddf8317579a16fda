#!/usr/bin/env python3
"""Runs CalculiX's test decks, and counts those that agree with their stored results, are refused, or differ.

Debian's calculix-ccx-test has the decks. A table agrees if each value is within 1e-3 of the largest of its kind in
that step. A deck that prints nothing is judged by the displacements of its .frd file.
"""

import argparse
import collections
import csv
import gzip
import json
import math
import pathlib
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

TOLERANCE = 1e-3
ROOT = pathlib.Path(__file__).resolve().parent.parent
TENSOR = ["xx", "yy", "zz", "xy", "xz", "yz"]
# The start of a heading in a .dat file: sheaf's table, and its columns in CalculiX's order.
TABLES = {
    "displacements": ("displacements", ["x", "y", "z"]),
    "velocities": ("velocities", ["x", "y", "z"]),
    "forces": ("forces", ["x", "y", "z"]),
    "total force": ("forces", ["x", "y", "z"]),
    "total internal energy": ("totals", ["strain_energy"]),
    "total kinetic energy": ("totals", ["kinetic_energy"]),
    "total volume": ("totals", ["volume"]),
    "internal energy density": ("energy_densities", ["value"]),
    "internal energy (element": ("energies", ["value"]),
    "volume (element": ("volumes", ["value"]),
    "temperatures": ("temperatures", ["value"]),
    "heat generation": ("heat_flows", ["value"]),
    "stresses": ("stresses", TENSOR),
    "strains": ("strains", TENSOR),
    "equivalent plastic strain": ("plastic_strains", ["value"]),
    "heat flux (elem": ("fluxes", ["x", "y", "z"]),
}

Rows = list[list[float]]


class Block(NamedTuple):
    heading: str
    rows: Rows


class Gap(NamedTuple):
    what: str
    size: float


def numbers_in(line: str) -> list[float] | None:
    """Fortran drops the E before an exponent of three digits, and an L marks local axes."""
    words = [re.sub(r"(\d)([-+]\d{3})$", r"\1E\2", word) for word in line.split()]
    try:
        return [float(word) for k, word in enumerate(words) if k == 0 or not re.match("[A-Za-z]", word)]
    except ValueError:
        return None


def blocks_of(text: str) -> list[Block]:
    blocks = [Block("", [])]
    for line in filter(None, map(str.strip, text.splitlines())):
        if (row := numbers_in(line)) is not None:
            blocks[-1].rows.append(row)
        elif re.search("set .*time", line) or re.match(r"\w \w \w", line):
            blocks.append(Block(line if "set " in line else line.replace(" ", ""), []))
    return blocks[1:]


def gap_between(ours: list[float], theirs: list[float], scale: float = 0) -> float:
    scale = max(scale, *map(abs, theirs))
    if len(ours) != len(theirs) or any(map(math.isnan, ours)):
        return math.inf
    return max(abs(a - b) for a, b in zip(ours, theirs, strict=True)) / max(scale, 1e-12)


def spectral_gaps(blocks: list[Block], results: dict) -> Iterator[Gap]:
    steps = results.get("deck_steps", [results])
    for heading, key, column in [("EIGENVALUEOUTPUT", "frequencies", 3), ("BUCKLINGFACTOR", "buckling_factors", 1)]:
        lists = [step[key] for step in steps if key in step]
        for k, block in enumerate(each for each in blocks if each.heading.startswith(heading)):
            ours, theirs = lists[min(k, len(lists) - 1)], [row[column] for row in block.rows]
            gaps = [gap_between([a], [b], 1e-2 * theirs[-1]) for a, b in zip(ours, theirs, strict=False)]
            yield Gap(key, max(gaps) if len(ours) == len(theirs) else math.inf)
    for block in blocks:
        if block.heading == "EFFECTIVEMODALMASS":
            # Equal frequencies share their mass in any way, so the sums are compared.
            masses = [step["effective_masses"] for step in steps if "effective_masses" in step][0]
            ours, theirs = ([sum(row[k - 6] for row in rows) for k in range(6)] for rows in (masses, block.rows))
            yield Gap("effective masses", max(gap_between(ours[k : k + 3], theirs[k : k + 3]) for k in (0, 3)))


class Printed:
    """sheaf's tables, by their set, time and part."""

    def __init__(self, folder: pathlib.Path) -> None:
        self.rows: dict[tuple[str, str], dict[tuple[float, str, str], dict[tuple[str, int], dict[str, str]]]]
        self.rows = collections.defaultdict(lambda: collections.defaultdict(dict))
        for name in {name for name, _ in TABLES.values()}:
            path = folder / f"{name}.csv"
            for row in csv.DictReader(path.read_text().splitlines()) if path.exists() else ():
                place = (row.get("node") or row["element"], int(row.get("point", 0)))
                when = float(row["time"]), row.get("part", ""), row.get("frequency", "")
                self.rows[name, row["set"]][when][place] = row

    def compare(self, block: Block, repeats: int) -> tuple[list[float], list[float]] | None:
        """Nothing if sheaf did not print at that time. A time repeats for an imaginary part, or in another period."""
        name, columns = next(table for start, table in TABLES.items() if block.heading.startswith(start))
        group, time = block.heading.split("set ")[1].split()[0], float(block.heading.split()[-1])
        for (own_time, part, frequency), rows in self.rows[name, group].items():
            if not math.isclose(own_time, time, rel_tol=1e-5) or (part and (part == "imaginary") != (repeats == 1)):
                continue
            if frequency and (repeats := repeats - 1) >= 0:
                continue
            points = max(point for _, point in rows)
            ours, theirs = [], []
            for row in block.rows:
                total = block.heading.startswith("total")
                # CalculiX makes a solid of a plane element, and prints its points layer after layer.
                place = ("total" if total else f"{row[0]:.0f}", (int(row[1]) - 1) % points + 1 if points else 0)
                if place not in rows and not any(row[1:]):  # CalculiX prints zeros for numbers that no node has
                    continue
                ours += [float(rows.get(place, {}).get(column) or "nan") for column in columns]
                theirs += row[-len(columns) :]
            return ours, theirs
        return None


def table_gaps(blocks: list[Block], printed: Printed, unjudged: set[str]) -> Iterator[Gap]:
    kinds: dict[str, tuple[list[float], list[float]]] = collections.defaultdict(lambda: ([], []))
    seen: collections.Counter[str] = collections.Counter()
    last = {}
    for block in blocks:
        if "set " not in block.heading or not block.rows:
            continue
        kind = re.split(r" \(| for", block.heading)[0]
        if not block.heading.startswith(tuple(TABLES)):
            unjudged.add(kind)
            continue
        seen[block.heading] += 1
        last[kind] = pair = printed.compare(block, seen[block.heading] - 1)
        if pair is None:
            unjudged.add("some increments")
            continue
        kinds[kind][0].extend(pair[0])
        kinds[kind][1].extend(pair[1])
    for kind, pair in last.items():
        # A body in free fall has only rounding for its stresses.
        yield Gap(kind, math.inf if pair is None else gap_between(*kinds[kind], 1e-5 if kind == "stresses" else 0))


def field_gap(frd: str, vtu: bytes) -> Gap:
    def array(name: bytes) -> tuple[float, ...]:
        start = vtu.index(b">\n_") + 3 + int(re.findall(rb'Name="%s".*?offset="(\d+)"' % name, vtu)[0])
        return struct.unpack_from(f"{struct.unpack_from('Q', vtu, start)[0] // 8}d", vtu, start + 8)

    values, places = array(b"displacement"), {int(number): k for k, number in enumerate(array(b"node"))}
    lines = [line for line in frd.rsplit(" -4  DISP", 1)[-1].split("\n -3")[0].splitlines() if line.startswith(" -1")]
    lines = [line for line in lines if int(line[3:13]) in places]
    ours = [values[3 * places[int(line[3:13])] + c] for line in lines for c in range(3)]
    return Gap("displacements", gap_between(ours, [float(line[k : k + 12]) for line in lines for k in (13, 25, 37)]))


def judge(sheaf: str, deck: pathlib.Path) -> tuple[str, str]:
    out = deck.with_suffix(".out")
    done = subprocess.run([sheaf, "run", deck, "--json", "--quiet", "--output", out], capture_output=True, text=True)
    if done.returncode != 0:
        causes = [line.split(": ")[-1] for line in done.stderr.splitlines()]
        return "refused" if done.returncode == 2 else "failed", "; ".join(causes[len(causes) > 1 :])
    dat, frd = deck.with_suffix(".dat.ref"), deck.with_suffix(".frd.ref")
    blocks = blocks_of(dat.read_text()) if dat.exists() else []
    unjudged: set[str] = set()
    gaps = [*spectral_gaps(blocks, json.loads(done.stdout)["results"])]
    if not any(block.heading.startswith("EIGENVALUENUMBER") for block in blocks):  # a mode's sign is arbitrary
        gaps += table_gaps(blocks, Printed(out), unjudged)
    if not gaps and frd.exists() and " -4  DISP" in frd.read_text():
        gaps = [field_gap(frd.read_text(), (out / "solution.vtu").read_bytes())]
    if not gaps:
        return "unjudged", ", ".join(sorted(unjudged))
    worst = max(gaps, key=lambda gap: gap.size)
    rest = f"; not compared: {', '.join(sorted(unjudged))}" if unjudged else ""
    verdict = "differ" if worst.size > TOLERANCE else "agree in part" if unjudged else "agree"
    return verdict, f"{worst.what} by {worst.size:.1e}{rest}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="some decks, without .inp; all by default")
    parser.add_argument("--sheaf", default=str(ROOT / "build/openmp/bin/sheaf"))
    parser.add_argument("--decks", type=pathlib.Path, default="/usr/share/doc/calculix-ccx-test/examples/test")
    given = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for file in filter(pathlib.Path.is_file, given.decks.iterdir()):
            content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            (folder / file.name.removesuffix(".gz")).write_bytes(content)
        for deck in sorted(folder.glob("*.inp")):
            if not given.names or deck.stem in given.names:
                verdict, detail = judge(given.sheaf, deck)
                counts[verdict] += 1
                print(f"{deck.stem:24}{verdict:15}{detail[:160]}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())))
    return 0


if __name__ == "__main__":
    sys.exit(main())
