"""A few computations, each spelled in many ways by a template. No spelling should cost more than twice the best."""

import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import cpu_count
from typing import NamedTuple

from kernel_speed import costs, targets
from targets import Target
from tools import Headline, Result, Setup, table
from workloads import Workload

# The output is `n` planes of this size, which no workgroup or vector divides.
WIDTH, HEIGHT = 150, 13
PLANES = (3, 31)  # Under an emulator, and on this processor.
OFFSET, TERMS = 3, 6
MOST_OVER_BEST = 2.0
GLSL_TYPES = {"f32": "float", "u8": "uint8_t", "i16": "int16_t"}
Numbers = Sequence[float]


class Place(NamedTuple):
    """An element of the output. The GLSL has the same names."""

    x: int
    row: int  # Counted through all the planes.
    offset: int  # Where the data starts in the larger buffers.
    i: int  # The element's index in `dst`.


@dataclass(frozen=True)
class Computation:
    """Fills `dst` from `a` and `b`."""

    name: str
    element: str
    inputs: tuple[str, str]  # The lengths of `a` and `b`.
    glsl: str
    expected: Callable[[Numbers, Numbers, Place], float]


ROWS = f"{HEIGHT} * n"
ELEMENTS = f"{WIDTH} * {ROWS} + {OFFSET}"
COMPUTATIONS = [
    Computation(
        "scale_add",
        "f32",
        (ELEMENTS, ELEMENTS),
        "dst[i] = 1.5 * a[i] + b[i];",
        lambda a, b, at: 1.5 * a[at.i] + b[at.i],
    ),
    Computation(
        "column_floor",
        "i16",
        (ELEMENTS, f"{WIDTH}"),
        "dst[i] = int16_t(max(int(a[i]) >> 1, int(b[x])));",
        lambda a, b, at: max(a[at.i] // 2, b[at.x]),
    ),
    Computation(
        "blend_pairs",
        "u8",
        (f"{WIDTH + 1} * {ROWS} + {OFFSET}",) * 2,
        "uint left = offset + row * (width + 1) + x;"
        "dst[i] = uint8_t((uint(a[left]) + uint(a[left + 1]) + uint(b[left]) + uint(b[left + 1]) + 2) / 4);",
        lambda a, b, at: (sum(side[at.i + at.row + step] for side in (a, b) for step in (0, 1)) + 2) // 4,
    ),
    Computation(
        "product",
        "f32",
        (f"{TERMS} * {ROWS} + {OFFSET}", f"{TERMS * WIDTH}"),
        "float sum = 0.0;"
        "for (uint k = 0; k < terms; k++) sum += a[offset + row * terms + k] * b[k * width + x];"
        "dst[i] = sum;",
        lambda a, b, at: sum(a[at.offset + at.row * TERMS + k] * b[k * WIDTH + at.x] for k in range(TERMS)),
    ),
]


@dataclass(frozen=True)
class Spelling:
    """How invocations are laid over the elements."""

    name: str
    size: tuple[int, int, int]
    axes: str = ""  # The ids that count columns, rows and planes. With none, x counts all the elements.
    each: int = 1  # Elements for each invocation.
    is_strided: bool = False  # They lie a workgroup apart, not side by side.
    has_offset: bool = False
    has_barrier: bool = False

    @property
    def extents(self) -> list[str]:
        """What each of the ids x, y and z must cover."""
        if not self.axes:
            return [f"{WIDTH} * {ROWS} / {self.each}", "1", "1"]
        by_axis = dict(zip(self.axes, [f"{WIDTH} / {self.each}", f"{HEIGHT}", "n"]))
        return [by_axis[axis] for axis in "xyz"]

    def main(self, body: str) -> str:
        along = (self.axes or "x")[0]
        if self.is_strided:
            position = f"(gl_WorkGroupID.{along} * {self.each} + e) * gl_WorkGroupSize.{along}"
            position += f" + gl_LocalInvocationID.{along}"
        else:
            position = f"gl_GlobalInvocationID.{along} * {self.each} + e"
        if self.axes:
            y, z = (f"gl_GlobalInvocationID.{axis}" for axis in self.axes[1:])
            names = f"x = {position}, row = {z} * height + {y}, i = offset + row * width + x"
            is_inside = f"x < width && {y} < height && {z} < planes"
        else:
            names = f"id = {position}, x = id % width, row = id / width, i = offset + id"
            is_inside = "id < width * height * planes"
        return f"""
            uint offset = {"start" if self.has_offset else "0"};
            {"barrier();" if self.has_barrier else ""}
            {f"for (uint e = 0; e < {self.each}; e++)" if self.each > 1 else "const uint e = 0;"} {{
                uint {names};
                if ({is_inside}) {{ {body} }}
            }}"""


def variations(base: Spelling) -> list[Spelling]:
    return [
        base,
        replace(base, name=f"{base.name}, 4 side by side", each=4),
        replace(base, name=f"{base.name}, 5 side by side", each=5),
        replace(base, name=f"{base.name}, 4 a workgroup apart", each=4, is_strided=True),
        replace(base, name=f"{base.name}, an offset", has_offset=True),
        replace(base, name=f"{base.name}, an idle barrier", has_barrier=True),
    ]


SPELLINGS = [
    *variations(Spelling("Flat", (64, 1, 1))),
    Spelling("Flat, workgroups of 1", (1, 1, 1)),
    Spelling("Flat, workgroups of 250", (250, 1, 1)),
    *variations(Spelling("3-D", (16, 4, 1), "xyz")),
    Spelling("3-D, workgroups of 4 × 4 × 4", (4, 4, 4), "xyz"),
    Spelling("3-D, columns along y", (4, 16, 1), "yxz"),
    Spelling("3-D, columns along z", (1, 4, 16), "zyx"),
]


def shader(computation: Computation, spelling: Spelling) -> str:
    element, (x, y, z) = GLSL_TYPES[computation.element], spelling.size
    return f"""#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
        layout(binding = 0) readonly buffer A {{ {element} a[]; }};
        layout(binding = 1) readonly buffer B {{ {element} b[]; }};
        layout(binding = 2) writeonly buffer Dst {{ {element} dst[]; }};
        layout(push_constant) uniform Sizes {{ uint width, height, planes, terms, start; }};
        void main() {{ {spelling.main(computation.glsl)}
        }}"""


def spell(computation: Computation, spelling: Spelling, planes: int, setup: Setup) -> Workload:
    """A workload's inputs depend only on its name and size, so every spelling gets the same."""
    folder = setup.work / spelling.name
    folder.mkdir(exist_ok=True)
    source = folder / f"{computation.name}.comp"
    source.write_text(shader(computation, spelling))
    spec = {
        "groups": [f"ceil({extent} / {size})" for extent, size in zip(spelling.extents, spelling.size)],
        "buffers": [f"{computation.element} {length}" for length in (*computation.inputs, ELEMENTS)],
        "push": [f"u32 {number}" for number in (WIDTH, HEIGHT, planes, TERMS, OFFSET)],
        "tolerance": 2e-6,
    }
    return Workload(source, spec, planes, replace(setup, work=folder))


def expected_output(computation: Computation, workload: Workload, offset: int) -> bytes:
    a, b, dst = (
        list(struct.unpack(f"<{count}{code}", content))
        for (code, count), content in zip(workload.typed("buffers"), workload.buffers)
    )
    for index in range(len(dst) - OFFSET):
        row, x = divmod(index, WIDTH)
        dst[offset + index] = computation.expected(a, b, Place(x, row, offset, offset + index))
    return struct.pack(workload.output_format, *dst)


def compare(computation: Computation, chosen: Sequence[Target], native: bool, setup: Setup) -> dict[str, list[float]]:
    """By target, each spelling's cost over the best."""
    workloads = [spell(computation, spelling, PLANES[native], setup) for spelling in SPELLINGS]
    wanted = {offset: expected_output(computation, workloads[0], offset) for offset in (0, OFFSET)}
    ratios = {}
    for target in chosen:
        runs = [(workload, target.link(workload.compile(target.name, "obj"))) for workload in workloads]
        for spelling, (workload, program) in zip(SPELLINGS, runs):
            output, who = target.run(workload, program, 1).stdout, f"{target.name} ({spelling.name})"
            workload.verify(who, output, wanted[OFFSET if spelling.has_offset else 0], target.slack)
        figures = costs(target, runs)
        ratios[target.name] = [cost / min(figures) for cost in figures]
    return ratios


def measure(setup: Setup) -> Result:
    computations = [computation for computation in COMPUTATIONS if setup.wants(computation.name)]
    if not computations:
        return Result({}, [])
    ratios: dict[str, dict[str, list[float]]] = {computation.name: {} for computation in computations}
    for native in (True, False):
        if chosen := [target for target in targets(setup) if bool(target.emulator) != native]:
            with ThreadPoolExecutor(1 if native else cpu_count()) as pool:
                jobs = {each.name: pool.submit(compare, each, chosen, native, setup) for each in computations}
            for name, job in jobs.items():
                ratios[name] |= job.result()

    def cell(index: int, target: str) -> str:
        worst = max(ratios, key=lambda name: ratios[name][target][index])
        ratio = ratios[worst][target][index]
        return f"{ratio:.2f} `{worst}`" if ratio > MOST_OVER_BEST else f"{ratio:.2f}"

    def headline(target: str) -> Headline:
        every = [ratio for by_target in ratios.values() for ratio in by_target[target]]
        return Headline(f"Respellings, {target}", "the best spelling", every, None, MOST_OVER_BEST)

    rows = ([each.name, *(cell(index, target) for target in setup.targets)] for index, each in enumerate(SPELLINGS))
    heads = ["Spelling", *(f"`{target}`" for target in setup.targets)]
    return Result({"respellings": table(heads, rows)}, [headline(target) for target in setup.targets])
