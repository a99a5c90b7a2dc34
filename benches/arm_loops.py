#!/usr/bin/env python3
"""Compares each kernel's hottest loop and its code size with clang's, on Cortex-M55 or Cortex-A55.

QEMU's trace finds the loop and counts its iterations, and llvm-mca-22 gives the cycles of one. Their product is
printed, so loops that are unrolled differently compare fairly. `bench.py` builds both programs.
"""

import argparse
import collections
import importlib
import re
import statistics
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MODELS = {
    "cortex-m55": ["-mtriple=thumbv8.1m.main-none-eabi", "-mcpu=cortex-m55"],
    "aarch64": ["-mtriple=aarch64", "-mcpu=cortex-a55"],
}
BRANCH = re.compile(r"(b|b\.?[a-z]{2}|[ct]bn?z|le|letp)(\.w)?\s(.*\s)?0x(?P<target>[0-9a-f]+)$")
# llvm-mca has no model of these. The processor skips the end of a low-overhead loop after the first iteration.
UNMODELLED = re.compile(r"(le|letp)\s|vmrs\s+APSR")
ITERATIONS = 200


def output(*command: object, stdin: str = "") -> str:
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def disassemble(program: Path, cpu: str) -> dict[int, str]:
    text = output("llvm-objdump-22", "-d", "--no-show-raw-insn", f"-{cpu}", "--disassemble-symbols=kernel", program)
    lines = (re.match(r"\s*([0-9a-f]+):\s+([^<@]*)", line.split("//")[0]) for line in text.splitlines())
    return {int(line[1], 16): line[2].strip() for line in lines if line}


def execution_counts(emulator: str, program: Path, job: Path) -> collections.Counter[int]:
    """The trace can be huge, so it is counted as it streams."""
    command = ["timeout", "100", *emulator.split(), "-one-insn-per-tb", "-d", "exec,nochain", str(program)]
    with (
        job.open("rb") as stdin,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu,
    ):
        trace: Iterable[bytes] = qemu.stderr or []
        counts = collections.Counter(int(line.split(b"/")[1], 16) for line in trace if line.startswith(b"Trace"))
    if qemu.returncode:
        sys.exit(f"{program.name} ended with status {qemu.returncode}")
    return counts


def loop_cycles(code: dict[int, str], counts: collections.Counter[int], model: list[str]) -> float:
    """The cycles spent in the hottest loop, along the path that most of its iterations take."""
    branches = {at: int(branch["target"], 16) for at, text in code.items() if (branch := BRANCH.match(text))}

    def usual_path(latch: int) -> list[int]:
        return [at for at in code if branches[latch] <= at <= latch and 2 * counts[at] > counts[latch]]

    def is_innermost(latch: int) -> bool:
        return all(counts[at] < 2 * counts[latch] for at in usual_path(latch))

    latches = [at for at, target in branches.items() if target < at and counts[at] and is_innermost(at)]
    latch = max(latches, key=lambda latch: counts[latch] * len(usual_path(latch)))
    body = [re.sub(r"0x[0-9a-f]+$", "top", code[at]) if at in branches else code[at] for at in usual_path(latch)]
    body = [line for line in body if not UNMODELLED.match(line)]
    report = output("llvm-mca-22", *model, f"-iterations={ITERATIONS}", stdin="\n".join(["top:", *body, ""]))
    return int(report.split("Total Cycles:")[1].split()[0]) / ITERATIONS * counts[latch]


def text_bytes(obj: Path) -> int:
    return int(output("llvm-size-22", obj).splitlines()[1].split()[0])


def compare(bench: Any, kernel: Any, name: str) -> tuple[list[float], list[int]]:
    """Our loop's cycles and clang's, then our size and clang's."""
    target, ours, job = bench.TARGETS[name], kernel.work / "ours.o", kernel.work / "job"
    options = ["--target", name, "--symbol", "kernel", "--emit", "obj", "-o", ours]
    output(kernel.lanelift, "compile", kernel.spirv(), *options)
    job.write_bytes(kernel.job(1))
    programs = [kernel.link(target, ours), kernel.twin(name)]
    model = MODELS[name]
    cycles = [
        loop_cycles(disassemble(program, model[1]), execution_counts(target.emulator, program, job), model)
        for program in programs
    ]
    return cycles, [text_bytes(program.with_suffix(".o")) for program in programs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernels", type=Path, help="the folder with bench.py and kernels.toml")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--target", choices=MODELS, required=True)
    parser.add_argument("--lanelift", default="lanelift", help="the program to measure")
    args = parser.parse_intermixed_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.kernels))
    bench = importlib.import_module("bench")
    specs = tomllib.loads((args.kernels / "kernels.toml").read_text())
    ratios = []
    print("| Kernel | Loop cycles | clang | Ratio | Bytes | clang | Ratio |\n|---|--:|--:|--:|--:|--:|--:|")
    for name in args.names or specs:
        with tempfile.TemporaryDirectory() as work:
            kernel = bench.Kernel(args.kernels / name, specs[name], args, Path(work))
            cycles, sizes = compare(bench, kernel, args.target)
        ratios.append(cycles[0] / cycles[1])
        speed = f"{cycles[0]:,.0f} | {cycles[1]:,.0f} | {ratios[-1]:.2f}"
        print(f"| `{name}` | {speed} | {sizes[0]} | {sizes[1]} | {sizes[0] / sizes[1]:.1f} |", flush=True)
    print(f"Geometric mean of the cycle ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
