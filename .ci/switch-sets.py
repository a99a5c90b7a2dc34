#!/usr/bin/env python3
"""Prints lines of options that between them try every given transformation off with every other on.

Each transformation is off in a different half of the lines. No half contains another, so any two have a line that tells
them apart either way. Each is also off under both allocators.
"""

import sys
from itertools import combinations, count

ALLOCATORS = ["regalloc2", "scan"]


def main() -> None:
    switches = sys.argv[1:]
    if len(switches) < 2:
        sys.exit(f"usage: {sys.argv[0]} SWITCH SWITCH...")
    for lines in count(4):
        halves = [half for half in combinations(range(lines), lines // 2) if len({line % 2 for line in half}) == 2]
        if len(halves) >= len(switches):
            break
    for line in range(lines):
        disabled = [f"--disable {switch}" for switch, half in zip(switches, halves) if line in half]
        print("--allocator", ALLOCATORS[line % 2], *disabled)


if __name__ == "__main__":
    main()
