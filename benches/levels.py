"""The levels `size` and `fast` on a Cortex-M55: code and executed instructions beside the twins, and compile time."""

import statistics
from concurrent.futures import ThreadPoolExecutor

from compile_time import ROUNDS
from kernel_speed import Ratios, compare
from targets import TARGETS, reference
from tools import Headline, Result, Setup, table
from workloads import KERNELS, LAYERS, Workload, kernels

TARGET = "cortex-m55"


def at_size(workload: Workload) -> Ratios:
    return compare(TARGETS[TARGET], workload, reference(workload), "--level", "size")


def compile_ms(workload: Workload, target: str, level: str) -> float:
    flags = ["--target", *target.split(), "--level", level, "--groups", 0]
    return min(workload.timed_run(*flags)["compile"] for _ in range(ROUNDS))


def measure(setup: Setup) -> Result:
    simple, layers = (kernels(setup, folder, native=False) for folder in (KERNELS, LAYERS))
    with ThreadPoolExecutor(2) as pool:
        sets = {"Simple kernels": list(pool.map(at_size, simple)), "Layers": list(pool.map(at_size, layers))}
    sizes, costs = ({name: [getattr(it, field) for it in sets[name]] for name in sets} for field in ("size", "cost"))
    rows = [
        [name, *(f"{mean(ratios[name]):.2f}" for ratios in (sizes, costs) for mean in (statistics.geometric_mean, max))]
        for name in sets
        if sets[name]
    ]
    times = [
        [f"`{level}`", *(f"{statistics.mean(compile_ms(it, target, level) for it in simple):.2f}" for target in setup.targets)]
        for level in ("size", "fast")
        if simple
    ]
    tables = {
        "size level": table(["Over the twins", "Bytes", "Worst", "Instructions", "Worst"], rows),
        "levels in process": table(["Level", *(f"`{target}`" for target in setup.targets)], times),
    }
    headlines = [
        Headline(f"Bytes at the size level, {TARGET}", "clang", sizes["Simple kernels"], 2.5, None),
        Headline(f"Instructions at the size level, {TARGET}", "clang", costs["Simple kernels"], 1.5, None),
    ]
    return Result(tables, headlines)
