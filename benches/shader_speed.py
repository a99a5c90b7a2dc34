"""The realistic shaders beside lavapipe, one thread each."""

import os
from pathlib import Path

from targets import HOST
from tools import BENCHES, ROOT, Failure, Headline, Result, Setup, call, table
from workloads import Workload, specs

SHADERS = ROOT / "crates/testing/filetest/tests/shaders"
ROUNDS, REPEATS = 3, 10


def compare(workload: Workload, vkrun: Path) -> tuple[float, float]:
    """Lanelift's microseconds and lavapipe's."""
    program, output = HOST.link(workload.compile("host", "obj")), workload.folder / "lavapipe.out"
    flags = [*workload.run_flags, *workload.group_flags, "--output", f"{workload.slots[-1]}={output}"]
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(float(HOST.run(workload, program, REPEATS).stderr))
        report = call("env", "LP_NUM_THREADS=1", vkrun, "run", *flags, "--time", REPEATS).stdout
        theirs.append(float(report.split(b"dispatch_us=")[1]))
    workload.verify("host", HOST.run(workload, program, 1).stdout, output.read_bytes())
    return min(ours), min(theirs)


def build_vkrun(setup: Setup) -> Path:
    if "lvp_icd" not in os.environ.get("VK_ICD_FILENAMES", ""):
        raise Failure("set VK_ICD_FILENAMES to lavapipe's lvp_icd.x86_64.json, so that no other driver is measured")
    vkrun = setup.work / "vkrun"
    call("cc", "-O2", "-o", vkrun, BENCHES / "vkrun.c", "-lvulkan")
    return vkrun


def measure(setup: Setup) -> Result:
    vkrun = build_vkrun(setup)
    rows, ratios = [], []
    for name, spec in specs(BENCHES / "shaders.toml").items():
        if setup.wants(name):
            ours, theirs = compare(Workload(SHADERS / f"{name}.comp", spec, spec["n"], setup), vkrun)
            rows.append([f"`{name}`", f"{ours / 1e3:.2f}", f"{theirs / 1e3:.2f}", f"{ours / theirs:.2f}"])
            ratios.append(ours / theirs)
    tables = {"shaders": table(["Shader", "Lanelift, ms", "lavapipe, ms", "Ratio"], rows)}
    return Result(tables, [Headline("Run time, shaders", "lavapipe", ratios, 1 / 3, 1.0)])
