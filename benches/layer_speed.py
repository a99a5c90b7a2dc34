"""Network layers and DSP blocks, beside their twins and beside the recorded counts of tuned code."""

import kernel_speed
import layer_shapes
from loop_model import MODELS, hottest_loop
from targets import TARGETS, Target
from tools import Headline, Result, Setup, table
from workloads import LAYERS, Workload, kernels

# For each target: the peer, and the most that the mean and the worst case may be.
TUNED = {
    "cortex-m55": ("CMSIS-NN or CMSIS-DSP", 0.8, 1.5),
    "hexagonv73 --float fast": ("HVX intrinsics", 2.0, 3.0),
}
MOST_OVER_TWIN = 1.5


def beside_tuned(target: Target, workload: Workload) -> tuple[float, list[str]]:
    """The ratio, and its row of the table."""
    program, tuned = target.link(workload.compile(target.name, "obj")), workload.spec["tuned"][target.processor]
    [cost] = kernel_speed.costs(target, [(workload, program)])
    row = [f"`{workload.name}`", f"`{target.processor}`", f"{cost:,.0f}", f"{tuned:,}", f"{cost / tuned:.2f}"]
    if not (model := MODELS.get(target.name)):
        return cost / tuned, [*row, "", ""]
    loop = hottest_loop(program, target.trace(workload, program, 1), model)
    return cost / tuned, [*row, str(loop.instructions), f"{loop.cycles:.0f}"]


def measure(setup: Setup) -> Result:
    twins, rows, headlines = kernel_speed.measure_folder(LAYERS, "Layers", setup), [], []
    for target in (TARGETS[name] for name in setup.targets if name in TUNED):
        workloads = [it for it in kernels(setup, LAYERS, native=False) if target.processor in it.spec["tuned"]]
        results = [beside_tuned(target, workload) for workload in workloads]
        rows += [row for _, row in results]
        peer, mean_goal, worst_goal = TUNED[target.name]
        headlines.append(Headline(f"Layers, {target.name}", peer, [it for it, _ in results], mean_goal, worst_goal))
    heads = ["Layer", "Target", "Lanelift", "Tuned", "Ratio", "Hottest loop", "Its cycles"]
    return Result({**twins.tables, "tuned": table(heads, rows, text_columns=2)}, [*headlines, *twins.headlines])


def measure_shapes(setup: Setup) -> Result:
    rows = kernel_speed.compare_folder(setup, layer_shapes.write(setup.work / "shapes"))
    tables = {"shapes": kernel_speed.ratio_table(rows, "cost", setup.targets, with_mean=False)}
    targets = kernel_speed.targets(setup)
    return Result(tables, [kernel_speed.headline(rows, it, "Shapes of layers", None, MOST_OVER_TWIN) for it in targets])
