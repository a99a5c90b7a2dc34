"""Shaders on images, beside the same work on plain buffers and beside lavapipe."""

import json
import math
import struct
from functools import cached_property
from pathlib import Path
from typing import Any

import shader_speed
from kernel_speed import costs
from targets import HOST, TARGETS, Target
from tools import BENCHES, Headline, Result, Setup, call, table
from workloads import Workload, specs

IMAGES = BENCHES / "images"
TEXEL_BYTES = {"r8unorm": 1, "r8uint": 1, "rg8unorm": 2, "rgba8unorm": 4, "rgba8uint": 4}
COLUMNS = ["host", "cortex-m55", "hexagonv73"]

Image = tuple[str, list[int]]  # The format, and the width, the height and the depth.


class BufferTwin(Workload):
    """A shader's work on plain buffers."""

    @cached_property
    def folder(self) -> Path:
        folder = self.setup.work / f"{self.name}-{self.n}-{type(self).__name__}"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def defines(self) -> list[str]:
        return ["-DBUFFERS"]

    @cached_property
    def push(self) -> bytes:
        return b"".join(struct.pack("<2I", *size[:2]) for _, size in self.spec["images"])


class OnImages(BufferTwin):
    """The same data as images."""

    @property
    def defines(self) -> list[str]:
        return []

    @property
    def spec_flags(self) -> list[str]:
        formats = (f"{slot}={name}" for slot, (name, _) in zip(self.slots, self.spec["images"]))
        return [word for choice in formats for word in ("--format", choice)]

    @cached_property
    def push(self) -> bytes:
        """The record of each image's layout."""
        report = call(self.setup.lanelift, "inspect", self.spirv, "--json", "--target", "interp").stdout
        records = b""
        for image, (_, (width, height, depth)) in zip(json.loads(report)["entry_points"][0]["images"], self.spec["images"]):
            record = struct.pack("<7I", width, height, depth, 1, 0, width, width * height)
            records += record.ljust(image["record_bytes"], b"\0")
        return records

    @cached_property
    def run_flags(self) -> list[object]:
        self.write_inputs()
        flags: list[object] = [self.spirv, *self.spec_flags]
        for index, (slot, (_, size)) in enumerate(zip(self.slots, self.spec["images"])):
            flags += ["--image", f"{slot}={self.folder}/{index}.bin@{'x'.join(map(str, size))}"]
        return flags


def workloads(name: str, spec: dict[str, Any], native: bool, setup: Setup) -> tuple[OnImages, BufferTwin]:
    width, height = spec["n"][native]
    names = {"w": width, "h": height}
    images: list[Image] = [(own, [*eval(size, names), 1][:3]) for own, size in (it.split(" ", 1) for it in spec["images"])]
    settled = {
        "images": images,
        "groups": [str(eval(count, names)) for count in spec["groups"]],
        "buffers": [f"u8 {math.prod(size) * TEXEL_BYTES[own]}" for own, size in images],
        # lavapipe keeps eight bits between the steps of a filter.
        "margin": 3 if spec.get("samples") else 1,
    }
    source = IMAGES / f"{name}.comp"
    return OnImages(source, settled, height, setup), BufferTwin(source, settled, height, setup)


def over_twin(target: Target, pair: tuple[OnImages, BufferTwin]) -> float:
    runs = [(workload, target.link(workload.compile(target.name, "obj"))) for workload in pair]
    output, wanted = (target.run(workload, program, 1).stdout for workload, program in runs)
    pair[0].verify(target.name, output, wanted)
    on_images, on_buffers = costs(target, runs)
    return on_images / on_buffers


def measure(setup: Setup) -> Result:
    chosen = {name: spec for name, spec in specs(IMAGES / "images.toml").items() if setup.wants(name)}
    targets = [TARGETS[name] for name in COLUMNS if name in setup.targets]
    vkrun = shader_speed.build_vkrun(setup) if HOST in targets else None
    rows, beside_lavapipe = [], []
    whole_texels: dict[str, list[float]] = {target.name: [] for target in targets}
    for name, spec in chosen.items():
        rows.append([f"`{name}`"])
        for target in targets:
            ratio = over_twin(target, workloads(name, spec, not target.emulator, setup))
            rows[-1].append(f"{ratio:.2f}")
            if not spec.get("samples"):
                whole_texels[target.name].append(ratio)
        if vkrun:
            ours, theirs = shader_speed.compare(workloads(name, spec, True, setup)[0], vkrun)
            rows[-1] += [f"{ours / 1e3:.2f}", f"{theirs / 1e3:.2f}", f"{ours / theirs:.2f}"]
            beside_lavapipe.append(ours / theirs)
    heads = ["Shader", *(f"`{target.name}`" for target in targets)]
    heads += ["Lanelift, ms", "lavapipe, ms", "Ratio"] if vkrun else []
    headlines = [Headline(f"Whole texels, {name}", "buffers", ratios, 1.3, 1.3) for name, ratios in whole_texels.items()]
    headlines.append(Headline("Run time, image shaders", "lavapipe", beside_lavapipe, 1 / 5, 1.0))
    return Result({"images": table(heads, rows)}, headlines)
