"""How to build a kernel's twins for each target, link either side to the driver, and run it."""

import collections
import platform
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tools import Failure, call
from workloads import KERNELS, Workload

SIMULATOR = "lanelift simulate"  # QEMU has no HVX floats.
TWIN_FLAGS = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-ffreestanding", f"-I{KERNELS}"]


@dataclass(frozen=True)
class Target:
    name: str  # What follows `--target`, with any further options.
    clang: str
    emulator: str = ""
    ispc: str = ""
    slack: int = 1  # Multiplies tolerances.

    @property
    def processor(self) -> str:
        return self.name.split()[0]

    def has_twin(self, workload: Workload) -> bool:
        return self.processor not in workload.spec.get("no_twin", [])

    def clang_command(self, workload: Workload, source: Path, output: Path) -> list[object]:
        own = workload.spec.get("twin_flags", {}).get(self.processor, "")
        return ["clang-22", *TWIN_FLAGS, *f"{self.clang} {own}".split(), "-c", source, "-o", output]

    def clang_twin(self, workload: Workload) -> Path:
        output = workload.folder / f"clang-{self.name}.obj"
        call(*self.clang_command(workload, workload.source.with_suffix(".c"), output))
        return output

    def twins(self, workload: Workload) -> list[Path]:
        """Object files: clang's, then ISPC's if there is one."""
        source, output = workload.source.with_suffix(".ispc"), workload.folder / f"ispc-{self.name}.obj"
        if not (self.ispc and source.exists()):
            return [self.clang_twin(workload)]
        call("ispc", "-O2", "--pic", "--woff", f"-I{KERNELS}", f"--target={self.ispc}", source, "-o", output)
        return [self.clang_twin(workload), output]

    @cached_property
    def driver(self) -> bytes:
        """An object file with all of a program but its kernel."""
        bare = ["-ffreestanding", "-include", KERNELS / "runtime.c"] if self.emulator else []
        return call("clang-22", *self.clang.split(), "-O2", *bare, "-c", KERNELS / "driver.c", "-o", "-").stdout

    def link(self, code: Path) -> Path:
        program, driver = code.with_suffix(".elf"), code.with_suffix(".driver.o")
        driver.write_bytes(self.driver)
        linker = ["ld.lld-22", "-static"] if self.emulator else ["clang-22", "-fuse-ld=lld"]
        call(*linker, driver, code, "-o", program)
        return program

    def run(self, workload: Workload, program: Path, repeats: int) -> subprocess.CompletedProcess[bytes]:
        emulator = [workload.setup.lanelift, "simulate"] if self.emulator == SIMULATOR else self.emulator.split()
        return call(*emulator, program, stdin=workload.job(repeats))

    def trace(self, workload: Workload, program: Path, repeats: int) -> collections.Counter[int]:
        """How often QEMU executes each address. The trace can be huge, so it is counted as it streams."""
        job = program.with_suffix(".job")
        job.write_bytes(workload.job(repeats))
        command = ["timeout", "300", *self.emulator.split(), "-one-insn-per-tb", "-d", "exec,nochain", str(program)]
        with (
            job.open("rb") as stdin,
            subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu,
        ):
            lines = collections.Counter(qemu.stderr)
        if qemu.returncode:
            raise Failure(f"{workload.name}: {program.name} ended with status {qemu.returncode}")
        counts = collections.Counter[int]()
        for line, count in lines.items():
            if line.startswith(b"Trace"):
                counts[int(line.split(b"/")[1], 16)] += count
        return counts


def host() -> Target:
    if platform.machine() != "x86_64":
        return Target("host", "-mcpu=native")
    ispc = "avx512skx-i32x16" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "avx2-i32x16"
    return Target("host", "-march=native -mprefer-vector-width=512", ispc=ispc)


HOST = host()
THUMB = "-ffast-math -fomit-frame-pointer"  # Without fast math clang leaves floats scalar, since vectors flush.
HVX = "--target=hexagon-unknown-none-elf -mhvx -mhvx-length=128b -fvectorize -G0"
QFLOAT = f"{HVX} -mv73 -mhvx-qfloat -ffast-math"
TARGETS = {
    target.name: target
    for target in [
        HOST,
        Target("x86-64-v3", "-march=x86-64-v3", ispc="avx2-i32x16"),
        Target("aarch64", "--target=aarch64-none-elf -march=armv8.2-a+fp16+dotprod", "qemu-aarch64 -cpu max"),
        Target("cortex-a7", f"--target=thumbv7a-none-eabihf -mcpu=cortex-a7 {THUMB}", "qemu-arm -cpu cortex-a7"),
        Target(
            "cortex-m55", f"--target=thumbv8.1m.main-none-eabihf -mcpu=cortex-m55 {THUMB}", "qemu-arm -cpu cortex-m55"
        ),
        Target("hexagonv66", f"{HVX} -mv66", "qemu-hexagon -cpu v66"),
        Target("hexagonv73", QFLOAT, SIMULATOR),
        Target("hexagonv73 --float fast", QFLOAT, SIMULATOR, slack=4),
    ]
}


def reference(workload: Workload) -> bytes:
    """The output of the kernel's C twin on this processor."""
    return HOST.run(workload, HOST.link(HOST.clang_twin(workload)), 1).stdout
