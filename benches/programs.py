"""llama.cpp and ncnn on the Vulkan driver, beside their own processor code and lavapipe.

The clients and the script that runs them are outside the project, in ../shared/clients.
"""

import re
from pathlib import Path

from tools import ROOT, Headline, Result, Setup, call, table

CLIENTS = ROOT.parent / "shared/clients/clients.py"
OWN_CODE = "its own CPU code"
# The least share of that code's speed.
GOAL = 0.35

# What the products of `clients.py ops` multiply, and the bytes of each weight.
WEIGHTS = 1536 * 576
WEIGHT_BYTES = {"q4_0": 18 / 32, "q8_0": 34 / 32, "f16": 2}
# In one packet HVX loads 128 bytes, and does two `vrmpy` of 128 bytes or one product of 64 halves.
LOADED_BYTES = 128
PRODUCTS = {"q4_0": 256, "q8_0": 256, "f16": 64}
HEXAGONS = ["hexagonv73", "hexagonv73,+hvx-ieee-fp"]


def clients(setup: Setup, command: str, *arguments: object, variables: tuple[str, ...] = ()) -> str:
    manifest = call(setup.lanelift, "vulkan", "--install", setup.work / "driver").stdout.decode().strip()
    return call("env", *variables, CLIENTS, command, "--driver", manifest, *arguments).stdout.decode()


def measure(setup: Setup) -> Result:
    report = clients(setup, "speed", *setup.names)
    figures = re.findall(r"^(\S+) (.+?), (\S+) +([\d.]+) +([\d.]+) +([\d.]+) ", report, re.MULTILINE)
    rows = []
    over_own: dict[str, list[float]] = {"prompt": [], "generation": [], "inference": []}
    over_lavapipe: dict[bool, list[float]] = {False: [], True: []}
    for program, what, unit, *numbers in figures:
        ours, lavapipe, own = (float(number) if unit == "ms" else 1 / float(number) for number in numbers)
        shown = [f"{float(number):,.{0 if float(number) >= 100 else 1}f}" for number in numbers]
        rows.append([f"`{program}`", f"{what}, {unit}", *shown, f"{ours / lavapipe:.2f}", f"{ours / own:.2f}"])
        over_lavapipe[what.startswith("first")].append(ours / lavapipe)
        over_own.get(what, []).append(ours / own)
    heads = ["Program", "Figure", "Lanelift", "lavapipe", "Own code", "Cost over lavapipe", "Over own code"]
    headlines = [
        Headline("llama.cpp, a prompt", OWN_CODE, over_own["prompt"], None, 1 / GOAL),
        Headline("llama.cpp, generating", OWN_CODE, over_own["generation"], None, 1 / GOAL),
        Headline("ncnn, an image network", OWN_CODE, over_own["inference"], None, 1 / GOAL),
        Headline("llama.cpp and ncnn, run time", "lavapipe", over_lavapipe[False], None, 1 / 6),
        Headline("llama.cpp and ncnn, first result", "lavapipe", over_lavapipe[True], None, 1 / 3),
    ]
    return Result({"programs": table(heads, rows, text_columns=2)}, headlines)


def measure_operations(setup: Setup) -> Result:
    report = clients(setup, "ops", *setup.names, "--native")
    figures = re.findall(r"^ok +(\S+) .* then +([\d.]+) +native +([\d.]+)", report, re.MULTILINE)
    ratios = [float(ours) / float(own) for _, ours, own in figures]
    rows = [[f"`{name}`", ours, own, f"{ratio:.1f}"] for (name, ours, own), ratio in zip(figures, ratios)]
    tables = {"operations": table(["Operation", "Lanelift, ms", "Own code, ms", "Ratio"], rows)}
    return Result(tables, [Headline("ggml's operations", OWN_CODE, ratios, None, 5)])


def packets(setup: Setup, target: str, operation: str) -> float:
    """Those of one run, in all of its pipelines."""
    dump = Path(setup.work, f"{target}-{operation}")
    clients(setup, "ops", operation, variables=(f"LANELIFT_TARGET={target}", f"LANELIFT_DUMP={dump}"))
    reports = "".join(report.read_text() for report in dump.glob("*.txt"))
    return sum(int(total) / int(runs) for runs, total in re.findall(r"(\d+) dispatches\npackets: (\d+)", reports))


def measure_on_hexagon(setup: Setup) -> Result:
    rows, ratios = [], []
    for kind, columns in [(kind, columns) for columns in (1, 32) for kind in PRODUCTS if setup.wants(kind)]:
        limit = max(1 / PRODUCTS[kind], WEIGHT_BYTES[kind] / LOADED_BYTES / columns)
        each = [packets(setup, target, f"mul_mat-{kind}-n{columns}") / WEIGHTS / columns for target in HEXAGONS]
        rows.append([f"`{kind}`", str(columns), *(f"{count:.3f}" for count in each), f"{limit:.4f}"])
        ratios.append(each[0] / limit)
    tables = {"hexagon products": table(["Weights", "Columns", *(f"`{name}`" for name in HEXAGONS), "Limit"], rows)}
    return Result(tables, [Headline("ggml's products, hexagonv73", "the unit's limit", ratios, None, None)])
