#!/usr/bin/env python3
"""Checks the figures of docs/devices.md, and fails if one is over its limit.

The firmware compiles and runs each kernel on an emulated Cortex-M55 and Hexagon. Its result must be that of the
kernel's C twin, and its code that of `lanelift compile --allocator scan`. Then the programs in C run, which check
themselves. It needs the source of Rust's standard library, and CMake.
"""

import argparse
import struct
import sys
import tempfile
from pathlib import Path

from targets import reference
from tools import BENCHES, ROOT, Failure, Setup, call, cargo_build, table
from workloads import Workload, kernels

# Each target as cargo takes it, and the command that starts a program on it.
DEVICES = {
    "cortex-m55": (
        "thumbv8m.main-unknown-none-eabihf.json",
        "qemu-system-arm -M mps3-an547 -nodefaults -display none -semihosting -kernel",
    ),
    "hexagonv66": ("hexagon-unknown-none-elf", "qemu-hexagon -cpu v66"),
}
FIRMWARE = ROOT / "examples/firmware"
# Each target's toolchain file for the programs in C.
BOARDS = {"cortex-m55": "an547", "hexagonv66": "hexagon"}
RUNTIME_LIMIT = 24_000
# Half of the 2.83 MB of a stripped embedder of Cranelift.
EMBEDDER_LIMIT = 1_415_000


def build_firmware(target: str) -> Path:
    """Builds the firmware in Rust, and the C library beside it."""
    name = DEVICES[target][0]
    return cargo_build(FIRMWARE, "--workspace", "--target", name) / name.removesuffix(".json") / "release/firmware"


def flash_bytes(program: Path) -> int:
    sections = [line.split() for line in call("llvm-size-22", "-A", program).stdout.splitlines() if line]
    return sum(int(row[1]) for row in sections if row[0] in (b".vectors", b".text", b".rodata", b".data"))


def check_c_programs(setup: Setup, target: str, library_folder: Path) -> None:
    prefix, built = setup.work / target / "prefix", setup.work / target / "built"
    call(ROOT / "crates/capi/install", prefix, library_folder)
    toolchain = FIRMWARE / f"c/boards/{BOARDS[target]}.cmake"
    paths = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLANELIFT={setup.lanelift}"]
    call("cmake", "-S", FIRMWARE / "c", "-B", built, "--toolchain", toolchain, *paths)
    call("cmake", "--build", built)
    runs: dict[str, list[str]] = {"saved": [], "arena-test": []}
    if target == "cortex-m55":
        # An instruction then takes 32 ns, and a cycle of the board's clock 31.25.
        runs["keywords"] = ["-icount", "shift=5"]
        if (size := flash_bytes(built / "saved")) > RUNTIME_LIMIT:
            raise Failure(f"the program without a compiler has {size:,} bytes, over {RUNTIME_LIMIT:,}")
    for name, flags in runs.items():
        said = call("timeout", "300", *DEVICES[target][1].split(), built / name, *flags).stderr.decode()
        print(f"\n{name} on {target}: {flash_bytes(built / name):,} bytes of code and constants\n{said}", end="")


def run_firmware(firmware: Path, target: str, workload: Workload, wanted: bytes) -> dict[str, int]:
    """Checks one kernel, and gives the bytes of heap and stack that the firmware reports."""
    code, output = workload.folder / "code.bin", workload.folder / f"{len(workload.buffers) - 1}.out"
    # The firmware is built without regalloc2.
    host_code = workload.compile(target, "bin", "--allocator", "scan").read_bytes()
    workload.write_inputs()
    report = call("timeout", "60", *DEVICES[target][1].split(), firmware, cwd=workload.folder).stdout.decode()
    workload.verify(target, output.read_bytes(), wanted)
    if code.read_bytes() != host_code:
        raise Failure(f"{workload.name}: the firmware's code for {target} differs from that of `lanelift compile`")
    code.unlink()
    output.unlink()
    return {name: int(size) for name, size in (line.split(": ") for line in report.splitlines())}


def check_divisions(setup: Setup, programs: dict[str, Path]) -> None:
    """The Cortex-M55 runs with `CCR.DIV_0_TRP` set, so it faults unless every zero divisor is kept from it."""
    spec = {"groups": ["ceil(n / 64)"], "buffers": ["u32 n", "u32 n"], "push": ["u32 n", "u32 0"]}
    workload = Workload(BENCHES / "divisions.comp", spec, 1001, setup)
    pairs = (divmod(word, 4) for word in struct.unpack(workload.output_format, workload.buffers[0]))
    wanted = [x // y + x % y + x // y * y if y else 0 for x, y in pairs]
    for target, program in programs.items():
        run_firmware(program, target, workload, struct.pack(workload.output_format, *wanted))


def check_firmware(setup: Setup) -> None:
    """The linker script, the allocator and the stack limit register enforce the limits."""
    programs = {target: build_firmware(target) for target in DEVICES}
    check_divisions(setup, programs)
    rows = []
    for workload in kernels(setup, native=False):
        wanted = reference(workload)
        m55, hexagon = (run_firmware(program, target, workload, wanted) for target, program in programs.items())
        rows.append([f"`{workload.name}`", *(f"{size:,}" for size in (m55["heap"], m55["stack"], hexagon["heap"]))])
    print(table(["Kernel", "Cortex-M55 heap", "Cortex-M55 stack", "Hexagon heap"], rows))
    for target, program in programs.items():
        print(f"{target}: {flash_bytes(program):,} bytes of code and constants")
    for target, program in programs.items():
        check_c_programs(setup, target, program.parent)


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
            print(*map(build_firmware, DEVICES), sep="\n")
        else:
            with tempfile.TemporaryDirectory() as work:
                check_firmware(Setup(args.lanelift.resolve(), Path(work)))
    except Failure as failure:
        sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
