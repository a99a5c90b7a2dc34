"""Kernels with their inputs, as `kernels/kernels.toml` and `shaders.toml` describe them."""

import math
import random
import struct
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tools import BENCHES, Failure, Setup, call

KERNELS, SPELLINGS, ASSORTED, LAYERS, MODELS = (
    BENCHES / name for name in ("kernels", "spellings", "assorted", "layers", "models")
)
FORMATS = {"u8": "B", "i8": "b", "u16": "H", "i16": "h", "u32": "I", "i32": "i", "f16": "e", "f32": "f"}


@dataclass
class Workload:
    """One kernel at one problem size. Its last buffer is the output."""

    source: Path
    spec: dict[str, Any]
    n: int
    setup: Setup

    @property
    def name(self) -> str:
        return self.source.stem

    @cached_property
    def folder(self) -> Path:
        folder = self.setup.work / f"{self.name}-{self.n}"
        folder.mkdir(exist_ok=True)
        return folder

    def evaluate(self, expression: str) -> Any:
        return eval(expression, {"n": self.n, "ceil": math.ceil})

    def typed(self, key: str) -> list[tuple[str, Any]]:
        items = (item.split(" ", 1) for item in self.spec.get(key, []))
        return [(FORMATS[kind], self.evaluate(expression)) for kind, expression in items]

    @cached_property
    def groups(self) -> list[int]:
        return [*map(self.evaluate, self.spec["groups"]), 1, 1][:3]

    @cached_property
    def push(self) -> bytes:
        return b"".join(struct.pack(f"<{code}", value) for code, value in self.typed("push"))

    @cached_property
    def output_format(self) -> str:
        code, count = self.typed("buffers")[-1]
        return f"<{count}{code}"

    @cached_property
    def buffers(self) -> list[bytes]:
        noise = random.Random(self.name)

        def fill(code: str, content: Any) -> bytes:
            if isinstance(content, int):
                if code not in "ef":
                    return noise.randbytes(content * struct.calcsize(code))
                content = [noise.uniform(-1, 1) for _ in range(content)]
            return struct.pack(f"<{len(content)}{code}", *content)

        return [*(fill(*shape) for shape in self.typed("buffers")[:-1]), bytes(struct.calcsize(self.output_format))]

    @cached_property
    def slots(self) -> list[str]:
        return list(self.spec.get("slots", (f"0:{index}" for index in range(len(self.buffers)))))

    @property
    def defines(self) -> list[str]:
        return []

    @cached_property
    def spirv(self) -> Path:
        path = self.folder / "kernel.spv"
        call("glslangValidator", "-V", "--target-env", "vulkan1.1", *self.defines, self.source, "-o", path)
        return path

    @property
    def spec_flags(self) -> list[str]:
        return [word for constant in self.spec.get("constants", []) for word in ("--spec", constant)]

    def compile_command(self, target: str, emit: str, output: Path) -> list[object]:
        flags = ["--target", *target.split(), *self.spec_flags, "--emit", emit, "-o", output]
        return [self.setup.lanelift, "compile", self.spirv, *flags]

    def compile(self, target: str, emit: str, *flags: str) -> Path:
        output = self.folder / f"lanelift-{target}.{emit}"
        call(*self.compile_command(target, emit, output), *flags)
        return output

    def write_inputs(self) -> None:
        files = [("groups", struct.pack("<3I", *self.groups)), ("push", self.push), *enumerate(self.buffers)]
        for name, content in files:
            (self.folder / f"{name}.bin").write_bytes(content)

    @cached_property
    def run_flags(self) -> list[object]:
        """What `lanelift run` and `vkrun run` both take, but for `--groups`."""
        self.write_inputs()
        flags: list[object] = [self.spirv, *self.spec_flags]
        for index, slot in enumerate(self.slots):
            flags += ["--buffer", f"{slot}={self.folder}/{index}.bin"]
        return [*flags, "--push", self.folder / "push.bin"] if self.push else flags

    @property
    def group_flags(self) -> list[str]:
        return ["--groups", ",".join(map(str, self.groups))]

    def timed_run(self, *flags: object) -> dict[str, float]:
        """The milliseconds that `lanelift run` reports for `compile` and for `run`."""
        report = call(self.setup.lanelift, "run", *self.run_flags, "--time", *flags).stderr.decode()
        lines = (line.split() for line in report.splitlines() if " ms" in line)
        return {words[0].rstrip(":"): float(words[1]) for words in lines}

    def job(self, repeats: int) -> bytes:
        """The input of `kernels/driver.c`."""
        sizes = [*map(len, self.buffers), *[0] * 8][:8]
        header = struct.pack("<13I512s", repeats, *self.groups, len(self.buffers), *sizes, self.push)
        return header + b"".join(self.buffers)

    def verify(self, who: str, output: bytes, reference: bytes, slack: int = 1) -> None:
        if len(output) != len(reference):
            raise Failure(f"{self.name} on {who} gave {len(output)} bytes, not {len(reference)}")
        got, wanted = (struct.unpack(self.output_format, data) for data in (output, reference))
        relative, absolute = self.spec.get("tolerance", 0) * slack, self.spec.get("margin", 0)
        pairs = enumerate(zip(got, wanted))
        wrong = [at for at, (a, b) in pairs if not abs(a - b) <= absolute + relative * max(1, abs(b))]
        if len(wrong) > self.spec.get("outliers", 0) * slack * len(wanted):
            first = f"element {wrong[0]} is {got[wrong[0]]}, not {wanted[wrong[0]]}"
            raise Failure(f"{self.name} on {who} has {len(wrong)} wrong elements; {first}")


def specs(path: Path) -> dict[str, dict[str, Any]]:
    return tomllib.loads(path.read_text())


def kernels(setup: Setup, folder: Path = KERNELS, *, native: bool) -> list[Workload]:
    """The chosen kernels, at the size for this processor or for an emulator."""
    chosen = ((name, spec) for name, spec in specs(folder / "kernels.toml").items() if setup.wants(name))
    return [Workload(folder / f"{name}.comp", spec, spec["n"][native], setup) for name, spec in chosen]
