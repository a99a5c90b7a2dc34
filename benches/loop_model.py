"""The cycles that llvm-mca predicts for a kernel's hottest loop on Arm, times the iterations that QEMU counted."""

import collections
import re
from dataclasses import dataclass
from pathlib import Path

from tools import call

MODELS = {
    "cortex-m55": ["-mtriple=thumbv8.1m.main-none-eabi", "-mcpu=cortex-m55"],
    "aarch64": ["-mtriple=aarch64", "-mcpu=cortex-a55"],
}
BRANCH = re.compile(r"(b|b\.?[a-z]{2}|[ct]bn?z|le|letp)(\.w)?\s(.*\s)?0x(?P<target>[0-9a-f]+)$")
# llvm-mca has no model of these. The processor skips the end of a low-overhead loop after the first iteration.
UNMODELLED = re.compile(r"(le|letp)\s|vmrs\s+APSR")
ITERATIONS = 200


@dataclass(frozen=True)
class Loop:
    """The path that most iterations of a loop take."""

    instructions: int
    cycles: float
    iterations: int


def disassemble(program: Path, cpu: str) -> dict[int, str]:
    flags = ["-d", "--no-show-raw-insn", f"-{cpu}", "--disassemble-symbols=kernel"]
    text = call("llvm-objdump-22", *flags, program).stdout.decode()
    lines = (re.match(r"\s*([0-9a-f]+):\s+([^<@]*)", line.split("//")[0]) for line in text.splitlines())
    return {int(line[1], 16): line[2].strip() for line in lines if line}


def hottest_loop(program: Path, counts: collections.Counter[int], model: list[str]) -> Loop:
    code = disassemble(program, model[1])
    branches = {at: int(branch["target"], 16) for at, text in code.items() if (branch := BRANCH.match(text))}

    def usual_path(latch: int) -> list[int]:
        return [at for at in code if branches[latch] <= at <= latch and 2 * counts[at] > counts[latch]]

    def is_innermost(latch: int) -> bool:
        return all(counts[at] < 2 * counts[latch] for at in usual_path(latch))

    latches = [at for at, target in branches.items() if target < at and counts[at] and is_innermost(at)]
    latch = max(latches, key=lambda latch: counts[latch] * len(usual_path(latch)))
    body = [re.sub(r"0x[0-9a-f]+$", "top", code[at]) if at in branches else code[at] for at in usual_path(latch)]
    body = [line for line in body if not UNMODELLED.match(line)]
    source = "\n".join(["top:", *body, ""]).encode()
    report = call("llvm-mca-22", *model, f"-iterations={ITERATIONS}", stdin=source).stdout.decode()
    return Loop(len(body), int(report.split("Total Cycles:")[1].split()[0]) / ITERATIONS, counts[latch])
