#!/usr/bin/env python3
"""Measures Lanelift beside its peers. docs/performance.md has the method.

A full run rewrites that page's tables and its chart. A run of some parts, targets or cases only prints.
The exit status is 1 if a result is wrong or a goal is missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import compile_time
import image_speed
import kernel_speed
import layer_speed
import levels
import programs
import report
import respellings
import shader_speed
import threads
from targets import TARGETS
from tools import ROOT, Failure, Headline, Result, Setup
from workloads import ASSORTED, MODELS, SPELLINGS

PARTS: dict[str, Callable[[Setup], Result]] = {
    "programs": programs.measure,
    "operations": programs.measure_operations,
    "hexagon": programs.measure_on_hexagon,
    "kernels": kernel_speed.measure,
    "spellings": partial(kernel_speed.measure_folder, SPELLINGS, "Everyday kernels"),
    "models": partial(kernel_speed.measure_folder, MODELS, "Kernels of language models"),
    "layers": layer_speed.measure,
    "respellings": respellings.measure,
    "shaders": shader_speed.measure,
    "images": image_speed.measure,
    "threads": threads.measure,
    "functions": compile_time.measure_functions,
    "compile": compile_time.measure_kernels,
    "levels": levels.measure,
    "assorted": partial(kernel_speed.measure_folder, ASSORTED, "Assorted kernels"),
    "shapes": layer_speed.measure_shapes,
}
USUAL_PARTS = [part for part in PARTS if part not in ("assorted", "shapes")]


def measure(setup: Setup, parts: list[str], is_full: bool) -> bool:
    tables: dict[str, str] = {}
    headlines: list[Headline] = []
    for part in parts:
        result = PARTS[part](setup)
        for name, table in result.tables.items():
            print(f"{name}:\n{table}\n", flush=True)
        tables |= result.tables
        headlines += [line for line in result.headlines if line.ratios]
    if not headlines:
        raise Failure(f"nothing in {', '.join(parts)} is named {' or '.join(setup.names)}")
    print(report.summary(headlines))
    if is_full:
        report.write(tables, headlines)
    missed = [line.subject for line in headlines if not report.is_met(line)]
    for subject in missed:
        print(f"The goal is missed for: {subject}", file=sys.stderr)
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=PARTS, action="append", help="run this part; may be repeated")
    parser.add_argument("--target", choices=TARGETS, action="append", help="for the parts with kernels")
    parser.add_argument("names", nargs="*", help="kernels, shaders or shapes of function")
    parser.add_argument("--lanelift", type=Path, default=ROOT / "target/release/lanelift", help="the program")
    parser.add_argument("--keep", type=Path, help="leave the programs and inputs in this folder, for a profiler")
    args = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (args.keep or Path(temporary)).resolve()
        work.mkdir(exist_ok=True)
        setup = Setup(args.lanelift.resolve(), work, args.target or list(TARGETS), args.names)
        try:
            return int(not measure(setup, args.part or USUAL_PARTS, not (args.part or args.target or args.names)))
        except Failure as failure:
            sys.exit(f"error: {failure}")


if __name__ == "__main__":
    sys.exit(main())
