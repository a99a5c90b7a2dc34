"""Two threads beside two processes, which show how much of a second core the machine really gives."""

from concurrent.futures import ThreadPoolExecutor

from tools import Headline, Result, Setup, table
from workloads import KERNELS, Workload, specs

ROUNDS = 7


def measure(setup: Setup) -> Result:
    # So many rounds of the hash that neither memory nor the start of a process matters.
    spec = specs(KERNELS / "kernels.toml")["hash"] | {"push": ["u32 n", "u32 3000"]}
    workload = Workload(KERNELS / "hash.comp", spec, 1 << 20, setup)

    def run(threads: int) -> float:
        return workload.timed_run(*workload.group_flags, "--threads", threads)["run"]

    with ThreadPoolExecutor(2) as pool:
        rounds = [(run(1), run(2), max(pool.map(run, [1, 1])) / 2) for _ in range(ROUNDS)]
    alone, threads, processes = map(min, zip(*rounds))
    cases = {"One thread": alone, "Two threads": threads, "Two processes": processes}
    rows = ([name, f"{ms:.1f}", f"{alone / ms:.2f}"] for name, ms in cases.items())
    headline = Headline("Run time, two threads", "two processes", [threads / processes], None, 1 / 0.9)
    return Result({"threads": table(["", "ms for each dispatch", "Speed-up"], rows)}, [headline])
