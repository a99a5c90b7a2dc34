"""The kernels beside their twins in C and ISPC: time on this processor, and executed instructions on the others."""

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path

from loop_model import MODELS, hottest_loop
from targets import SIMULATOR, TARGETS, Target, reference
from tools import Headline, Result, Setup, call, table
from workloads import KERNELS, Workload, kernels

ROUNDS, REPEATS = 7, 40


@dataclass(frozen=True)
class Ratios:
    """Lanelift's figure over its peer's."""

    cost: float
    size: float
    loop_cycles: float | None


Rows = dict[str, dict[str, Ratios]]  # By kernel, then by target.


def targets(setup: Setup) -> list[Target]:
    return [TARGETS[name] for name in setup.targets]


def code_bytes(code: Path) -> int:
    return int(call("llvm-size-22", code).stdout.splitlines()[1].split()[0])


def costs(target: Target, runs: Sequence[tuple[Workload, Path]]) -> list[float]:
    """What one dispatch costs in each program. Their inputs must be of the same size."""

    def cost(workload: Workload, program: Path, repeats: int) -> float:
        if target.emulator in ("", SIMULATOR):
            return float(target.run(workload, program, repeats).stderr.split()[-1])
        return target.trace(workload, program, repeats).total()

    if target.emulator:
        driver = cost(*runs[0], 0)
        return [cost(*run, 1) - driver for run in runs]
    # The programs take turns, so that noise falls on all alike.
    rounds = [[cost(*run, REPEATS) for run in runs] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds)]


def compare(target: Target, workload: Workload, wanted: bytes, *flags: str) -> Ratios:
    objects = [workload.compile(target.name, "obj", *flags), *target.twins(workload)]
    programs = [target.link(code) for code in objects]
    workload.verify(target.name, target.run(workload, programs[0], 1).stdout, wanted, target.slack)
    cycles = None
    if workload.source.parent == KERNELS and not flags and (model := MODELS.get(target.name)):
        ours, theirs = (hottest_loop(program, target.trace(workload, program, 1), model) for program in programs)
        cycles = ours.cycles * ours.iterations / (theirs.cycles * theirs.iterations)
    cost, *peers = costs(target, [(workload, program) for program in programs])
    return Ratios(cost / min(peers), code_bytes(objects[0]) / code_bytes(objects[1]), cycles)


def compare_all(setup: Setup, folder: Path, native: bool) -> Rows:
    def row(workload: Workload) -> dict[str, Ratios]:
        wanted = reference(workload)
        return {target.name: compare(target, workload, wanted) for target in chosen if target.has_twin(workload)}

    chosen = [target for target in targets(setup) if bool(target.emulator) != native]
    workloads = kernels(setup, folder, native=native)
    # Counts do not suffer from a busy machine, as times do.
    with ThreadPoolExecutor(1 if native else cpu_count()) as pool:
        return dict(zip((workload.name for workload in workloads), pool.map(row, workloads)))


def compare_folder(setup: Setup, folder: Path) -> Rows:
    timed, counted = (compare_all(setup, folder, native) for native in (True, False))
    return {name: timed[name] | counted[name] for name in timed}


def ratio_table(rows: Rows, field: str, columns: Sequence[str], with_mean: bool) -> str:
    cells = {f"`{name}`": [getattr(row.get(column), field, None) for column in columns] for name, row in rows.items()}
    if with_mean:
        known = ([cell for cell in column if cell] for column in zip(*cells.values()))
        cells["Geometric mean"] = [statistics.geometric_mean(column) if column else None for column in known]
    lines = ([name, *(f"{cell:.2f}" if cell else "" for cell in row)] for name, row in cells.items())
    return table(["Kernel", *(f"`{column}`" for column in columns)], lines)


def headline(rows: Rows, target: Target, kind: str, mean_goal: float | None, worst_goal: float | None) -> Headline:
    ratios = [row[target.name].cost for row in rows.values() if target.name in row]
    peer = "clang or ISPC" if target.ispc else "clang"
    return Headline(f"{kind}, {target.name}", peer, ratios, mean_goal, worst_goal)


def measure(setup: Setup) -> Result:
    rows = compare_folder(setup, KERNELS)
    tables = {
        "kernels": ratio_table(rows, "cost", setup.targets, with_mean=False),
        "loops": ratio_table(rows, "loop_cycles", [name for name in setup.targets if name in MODELS], with_mean=True),
        "sizes": ratio_table(rows, "size", setup.targets, with_mean=True),
    }
    return Result(tables, [headline(rows, target, "Simple kernels", 1.0, 2.0) for target in targets(setup)])


def measure_folder(folder: Path, kind: str, setup: Setup) -> Result:
    """Only the costs, in a table that is named after the folder."""
    rows = compare_folder(setup, folder)
    tables = {folder.name: ratio_table(rows, "cost", setup.targets, with_mean=False)}
    return Result(tables, [headline(rows, target, kind, None, None) for target in targets(setup)])
