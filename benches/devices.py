#!/usr/bin/env python3
"""Checks the figures of docs/devices.md, and fails if one is over its limit.

The firmware compiles and runs each kernel and layer on an emulated Cortex-M55 and Hexagon. Its result must be that of
the kernel's C twin, and its code that of `lanelift compile --allocator scan`. Then the programs in C run, which check
themselves. It needs the source of Rust's standard library, and CMake.
"""

import argparse
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from targets import reference
from tools import BENCHES, ROOT, Failure, Setup, call, cargo_build, table
from workloads import LAYERS, Workload, kernels

FIRMWARE = ROOT / "examples/firmware"
RUNTIME_LIMIT = 24_000
# Half of the 2.83 MB of a stripped embedder of Cranelift.
EMBEDDER_LIMIT = 1_415_000


@dataclass(frozen=True)
class Board:
    target: str
    cargo_target: str
    toolchain: str
    emulator: str


AN547 = Board(
    "cortex-m55",
    "thumbv8m.main-unknown-none-eabihf.json",
    "an547",
    "qemu-system-arm -M mps3-an547 -nodefaults -display none -semihosting -kernel",
)
HEXAGON = Board("hexagonv66", "hexagon-unknown-none-elf", "hexagon", "qemu-hexagon -cpu v66")


@dataclass(frozen=True)
class Build:
    """The firmware for one board and level, and the most bytes that it may take."""

    board: Board
    level: str
    heap_limit: int
    flash_limit: int | None
    has_c_library: bool

    def __str__(self) -> str:
        return f"`{self.board.target}`, {self.level}"

    def make(self) -> Path:
        """Gives the firmware in Rust. The C library lies beside it."""
        flags = ["--target", self.board.cargo_target, *["--workspace"] * self.has_c_library]
        if self.level == "speed":
            flags.append("--no-default-features")
        folder = cargo_build(FIRMWARE, *flags, folder=f"firmware-{self.level}")
        return folder / self.board.cargo_target.removesuffix(".json") / "release/firmware"


BUILDS = [
    Build(AN547, "size", heap_limit=256 << 10, flash_limit=700_000, has_c_library=False),
    Build(HEXAGON, "size", heap_limit=1 << 20, flash_limit=None, has_c_library=True),
    Build(AN547, "speed", heap_limit=1 << 20, flash_limit=1 << 20, has_c_library=True),
]


def enforce(what: str, size: int, limit: int | None) -> None:
    if limit is not None and size > limit:
        raise Failure(f"{what} takes {size:,} bytes, over {limit:,}")


def flash_bytes(program: Path) -> int:
    sections = [line.split() for line in call("llvm-size-22", "-A", program).stdout.splitlines() if line]
    return sum(int(row[1]) for row in sections if row[0] in (b".vectors", b".text", b".rodata", b".data"))


def check_c_programs(setup: Setup, board: Board, library_folder: Path) -> None:
    prefix, built = setup.work / board.target / "prefix", setup.work / board.target / "built"
    call(ROOT / "crates/capi/install", prefix, library_folder)
    toolchain = FIRMWARE / f"c/boards/{board.toolchain}.cmake"
    paths = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLANELIFT={setup.lanelift}"]
    call("cmake", "-S", FIRMWARE / "c", "-B", built, "--toolchain", toolchain, *paths)
    call("cmake", "--build", built)
    runs: dict[str, list[str]] = {"saved": [], "arena-test": []}
    if board == AN547:
        # An instruction then takes 32 ns, and a cycle of the board's clock 31.25.
        runs["keywords"] = ["-icount", "shift=5"]
        enforce("the program without a compiler", flash_bytes(built / "saved"), RUNTIME_LIMIT)
    for name, flags in runs.items():
        said = call("timeout", "300", *board.emulator.split(), built / name, *flags).stderr.decode()
        print(f"\n{name} on {board.target}: {flash_bytes(built / name):,} bytes of code and constants\n{said}", end="")


def run_firmware(build: Build, firmware: Path, workload: Workload, wanted: bytes) -> dict[str, int]:
    """Checks one kernel, and gives the bytes of heap and stack that the firmware reports."""
    code, output = workload.folder / "code.bin", workload.folder / f"{len(workload.buffers) - 1}.out"
    # The firmware is built without regalloc2.
    host_code = workload.compile(build.board.target, "bin", "--allocator", "scan", "--level", build.level).read_bytes()
    workload.write_inputs()
    report = call("timeout", "60", *build.board.emulator.split(), firmware, cwd=workload.folder).stdout.decode()
    workload.verify(str(build), output.read_bytes(), wanted)
    if code.read_bytes() != host_code:
        raise Failure(f"{workload.name}: the code of the firmware for {build} differs from that of `lanelift compile`")
    code.unlink()
    output.unlink()
    return {name: int(size) for name, size in (line.split(": ") for line in report.splitlines())}


def check_divisions(setup: Setup, programs: dict[Build, Path]) -> None:
    """The Cortex-M55 runs with `CCR.DIV_0_TRP` set, so it faults unless every zero divisor is kept from it."""
    spec = {"groups": ["ceil(n / 64)"], "buffers": ["u32 n", "u32 n"], "push": ["u32 n", "u32 0"]}
    workload = Workload(BENCHES / "divisions.comp", spec, 1001, setup)
    pairs = (divmod(word, 4) for word in struct.unpack(workload.output_format, workload.buffers[0]))
    wanted = [x // y + x % y + x // y * y if y else 0 for x, y in pairs]
    for build, program in programs.items():
        run_firmware(build, program, workload, struct.pack(workload.output_format, *wanted))


def check_firmware(setup: Setup) -> None:
    """The stack limit register enforces the limit on the stack."""
    programs = {build: build.make() for build in BUILDS}
    check_divisions(setup, programs)
    reports: dict[str, dict[Build, dict[str, int]]] = {}
    for workload in [*kernels(setup, native=False), *kernels(setup, LAYERS, native=False)]:
        wanted = reference(workload)
        reports[workload.name] = {build: run_firmware(build, programs[build], workload, wanted) for build in BUILDS}
    rows = ([f"`{name}`", *(f"{report['heap']:,}" for report in row.values())] for name, row in reports.items())
    print(table(["Heap", *map(str, BUILDS)], rows))
    for build, program in programs.items():
        heap, stack = (max(row[build].get(part, 0) for row in reports.values()) for part in ("heap", "stack"))
        print(f"{build}: flash {flash_bytes(program):,}, heap {heap:,}" + (f", stack {stack:,}" if stack else ""))
        enforce(f"the heap of {build}", heap, build.heap_limit)
        enforce(f"the flash of {build}", flash_bytes(program), build.flash_limit)
    for build, program in programs.items():
        if build.has_c_library:
            check_c_programs(setup, build.board, program.parent)


def embedder_bytes(program: Path) -> int:
    if (said := call(program).stdout) != b"42\n":
        raise Failure(f"{program.name} printed {said!r}, not 42")
    print(f"{program.name}: {program.stat().st_size:,} bytes")
    return program.stat().st_size


def check_embedder(with_peer: bool) -> None:
    limit = EMBEDDER_LIMIT
    if with_peer:
        peer = cargo_build(BENCHES / "cranelift", "--bin", "cranelift-minimal") / "release/cranelift-minimal"
        limit = min(limit, embedder_bytes(peer) // 2)
    if embedder_bytes(cargo_build(ROOT / "examples/minimal") / "release/minimal") > limit:
        raise Failure(f"the minimal embedder is over {limit:,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["firmware", "build", "embedder"], help="`build` only builds the firmware")
    parser.add_argument("--lanelift", type=Path, default=ROOT / "target/release/lanelift", help="the host's build")
    parser.add_argument("--peer", action="store_true", help="build the embedder on Cranelift too")
    args = parser.parse_args()
    try:
        if args.part == "embedder":
            check_embedder(args.peer)
        elif args.part == "build":
            print(*map(Build.make, BUILDS), sep="\n")
        else:
            with tempfile.TemporaryDirectory() as work:
                check_firmware(Setup(args.lanelift.resolve(), Path(work)))
    except Failure as failure:
        sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
