#!/usr/bin/env python3
"""Checks that `lanelift` refuses oversize input by name, in 1 GiB of address space, 256 KiB of stack and two seconds.

The seconds are those of the processor, so a busy machine does not matter. Give it an optimised build.
"""

import argparse
import resource
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

Words = list[int]
VOID, FUNCTION_TYPE, UINT, ONE, MAIN, FREE = 1, 2, 3, 5, 7, 8
PRIVATE, WORKGROUP, LOCAL = 6, 4, 7
OPCODES = {
    "MemoryModel": 14, "EntryPoint": 15, "ExecutionMode": 16, "Capability": 17, "TypeVoid": 19,
    "TypeInt": 21, "TypeArray": 28, "TypePointer": 32, "TypeFunction": 33, "Constant": 43,
    "ConstantNull": 46, "Function": 54, "FunctionEnd": 56, "FunctionCall": 57, "Variable": 59,
    "Load": 61, "Store": 62, "Label": 248, "Branch": 249, "Return": 253,
}  # fmt: skip


def op(name: str, *operands: int) -> Words:
    return [(len(operands) + 1) << 16 | OPCODES[name], *operands]


def repeat(count: int, make: Callable[[int], Words]) -> Words:
    return [word for index in range(count) for word in make(index)]


def function(name: int, body: Words) -> Words:
    start = op("Function", VOID, name, 0, FUNCTION_TYPE) + op("Label", 1_000_000 + name)
    return start + body + op("Return") + op("FunctionEnd")


def spirv(declared: Words, body: Words, others: Words | None = None, bound: int = 2_000_000) -> bytes:
    words = [0x07230203, 0x10300, 0, bound, 0, *op("Capability", 1), *op("MemoryModel", 0, 1)]
    words += op("EntryPoint", 5, MAIN, 0x6E69616D, 0) + op("ExecutionMode", MAIN, 17, 1, 1, 1)
    words += op("TypeVoid", VOID) + op("TypeFunction", FUNCTION_TYPE, VOID) + op("TypeInt", UINT, 32, 0)
    words += op("Constant", UINT, ONE, 1) + declared + function(MAIN, body) + (others or [])
    return struct.pack(f"<{len(words)}I", *words)


def calls(depth: int, fanout: int, last: Words) -> bytes:
    def call(level: int) -> Words:
        return repeat(fanout, lambda n: op("FunctionCall", VOID, 500_000 + level * fanout + n, FREE + level))

    callees = repeat(depth, lambda level: function(FREE + level, call(level + 1))) + function(FREE + depth, last)
    return spirv([], call(0), callees)


def array(length: int, storage: int) -> bytes:
    declared = op("Constant", UINT, 8, length) + op("TypeArray", 9, UINT, 8) + op("TypePointer", 10, storage, 9)
    return spirv(declared + op("Variable", 10, 11, storage), op("Load", 9, 12, 11) + op("Store", 11, 12))


def live_variables(count: int) -> bytes:
    body = repeat(count, lambda n: op("Variable", 8, 10 + n, LOCAL)) + repeat(count, lambda n: op("Store", 10 + n, ONE))
    body += repeat(count, lambda n: op("Branch", 100_000 + n) + op("Label", 100_000 + n))
    body += repeat(count, lambda n: op("Load", UINT, 200_000 + n, 10 + n))
    return spirv(op("TypePointer", 8, LOCAL, UINT), body)


def lines(count: int, make: Callable[[int], str]) -> str:
    return "\n".join(map(make, range(count)))


def chain(ty: str, opcode: str, count: int) -> str:
    body = lines(count, lambda n: f"v{n + 1} = {opcode} v{n}, v0")
    return f"function %f({ty}) -> {ty} {{\nblock0(v0: {ty}):\n{body}\nreturn v{count}\n}}"


def kernel(regions: str, body: str) -> str:
    return f"function %f() {{\nkernel 64, 1, 1\n{regions}\nblock0:\nv0 = builtin local_x\n{body}\nreturn\n}}"


def nest(depth: int) -> str:
    inward = lines(depth, lambda n: f"jump block{n + 1}\nblock{n + 1}:")
    outward = lines(depth, lambda n: f"brif v0, block{depth - n}, block{depth + n + 1}\nblock{depth + n + 1}:")
    return f"function %f(i32) {{\nblock0(v0: i32):\n{inward}\n{outward}\nreturn\n}}"


def barriers(count: int) -> str:
    loads = lines(count, lambda n: f"v{n + 1} = region_load.i32 region0+{4 * n}, v0")
    stores = lines(count, lambda n: f"barrier\nregion_store region0+{4 * n}, v{n + 1}, v0")
    return kernel("region0 = buffer 0", f"{loads}\n{stores}")


def wgsl(declared: str, body: str) -> str:
    output = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
    return f"{output}\n{declared}\n@compute @workgroup_size(1) fn main() {{ var x = out[0]; {body} out[1] = x; }}"


def cases() -> Iterator[tuple[str, bytes | str, str]]:
    """A file's name and content, and what its refusal must say."""
    yield "long.spv", spirv([], []) + bytes(1 << 24), "input_bytes"
    yield "ids.spv", spirv([], [], bound=0xFFFFFFFF), "ids"
    arrays = repeat(100_000, lambda n: op("TypeArray", FREE + n, FREE + n - 1 if n else UINT, ONE))
    yield "deep-type.spv", spirv(arrays, []), "type_depth"
    yield "deep-calls.spv", calls(50_000, 1, []), "call_depth"
    yield "doubling-calls.spv", calls(60, 2, []), "inlined_size"
    yield "recursive.spv", calls(3, 1, op("FunctionCall", VOID, 900_000, FREE)), "recursive"
    yield "workgroup.spv", array(1 << 28, WORKGROUP), "workgroup_bytes"
    yield "private.spv", array(1 << 28, PRIVATE), "private_bytes"
    zeros = op("Constant", UINT, 8, 1 << 28) + op("TypeArray", 9, UINT, 8) + op("ConstantNull", 9, 10)
    zeros += op("TypePointer", 11, LOCAL, 9)
    yield "constant.spv", spirv(zeros, op("Variable", 11, 12, LOCAL) + op("Store", 12, 10)), "limit"
    yield "blocks.spv", spirv([], repeat(300_000, lambda n: op("Branch", FREE + n) + op("Label", FREE + n))), "blocks"
    yield "live-variables.spv", live_variables(30_000), "compile_bytes"

    yield "long.clif", chain("i32", "iadd", 1) + " " * (1 << 24), "input_bytes"
    blocks = lines(300_000, lambda n: f"block{n}:\njump block{n + 1}")
    yield "blocks.clif", f"function %f() {{\n{blocks}\nblock300000:\nreturn\n}}", "compile_bytes"
    yield "wide.clif", chain("i64x1024", "imul", 50_000), "compile_bytes"
    yield "expanding.clif", chain("f64x1024", "pow", 50_000), "compile_bytes"
    constants = lines(300_000, lambda n: f"v{n} = vconst.i64x1024 {n:#x}")
    yield "constants.clif", f"function %f() {{\nblock0:\n{constants}\nreturn\n}}", "vector constants"
    yield "deep-loops.clif", nest(50_000), "loop_depth"
    yield "workgroup.clif", kernel("region0 = workgroup 4000000000", ""), "workgroup_bytes"
    yield "private.clif", kernel("region0 = private 4000000000", ""), "private_bytes"
    yield "bindings.clif", kernel("region0 = buffer 4000000000", ""), "buffers and images"
    yield "barriers.clif", barriers(10_000), "compile_bytes"

    yield "long.wgsl", wgsl("", "x += 1;" * 1_000_000), "bytes of WGSL"
    yield "parentheses.wgsl", wgsl("", f"x = {'(' * 100_000}x{')' * 100_000};"), "limit"
    yield "braces.wgsl", wgsl("", "{" * 100_000 + "}" * 100_000), "limit"
    yield "sum.wgsl", wgsl("", f"x = x{'+x' * 100_000};"), "limit"
    yield "else-if.wgsl", wgsl("", "if x == 0 {} else " * 20_000 + "{}"), "limit"
    structures = lines(10_000, lambda n: f"struct S{n + 1} {{ a: S{n} }}")
    yield "deep-type.wgsl", wgsl(f"alias S0 = u32; {structures} var<private> p: S10000;", "_ = p;"), "limit"
    functions = lines(10_000, lambda n: f"fn f{n + 1}() {{ f{n}(); }}")
    yield "deep-calls.wgsl", wgsl(f"fn f0() {{}} {functions}", "f10000();"), "limit"
    doubling = lines(60, lambda n: f"fn f{n + 1}() {{ f{n}(); f{n}(); }}")
    yield "doubling-calls.wgsl", wgsl(f"fn f0() {{}} {doubling}", "f60();"), "inlined_size"
    doubling = lines(28, lambda n: f"const c{n + 1} = array(c{n}, c{n});")
    yield "doubling-constants.wgsl", wgsl(f"const c0 = 1u; {doubling}", "var y = c28;"), "limit"
    yield "doubling-abstract.wgsl", wgsl(f"const c0 = 1; {doubling}", "var y = c28;"), "limit"
    yield "doubling-local.wgsl", wgsl("", f"const c0 = 1u; {doubling} var y = c28;"), "limit"
    yield "templates.wgsl", wgsl(f"alias T = {'ptr<private,' * 50_000}u32{'>' * 50_000};", ""), "limit"
    copies = lines(4_000, lambda n: f"const c{n + 1} = c{n};")
    yield "copies.wgsl", wgsl(f"const c0 = array<u32, 200000000>(); {copies}", "x = c4000[x];"), "limit"
    lets = lines(30_000, lambda n: f"let a{n + 1} = a{n} + o;")
    declared = "override o = 1u; var<private> p: array<u32, 99999>;"
    yield "lets.wgsl", wgsl(declared, f"let a0 = o; {lets} p[x] = a30000;"), "if WGSL has overrides"
    yield "zeros.wgsl", wgsl("const c = array<u32, 200000000>();", "x = c[x] + c[5];"), "limit"
    yield "workgroup.wgsl", wgsl("var<workgroup> w: array<u32, 200000000>;", "x = w[x];"), "workgroup_bytes"


def confine() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def seconds_used() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanelift", help="the program")
    parser.add_argument("--target", default="x86-64-v3")
    args = parser.parse_args()
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, content, phrase in cases():
            path = Path(folder, name)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            command = [args.lanelift, "compile", str(path), "--target", args.target, "--emit", "bin", "-o", "-"]
            before = seconds_used()
            ended = subprocess.run(command, capture_output=True, preexec_fn=confine, timeout=120, check=False)
            seconds, said = seconds_used() - before, ended.stderr.decode().replace(str(path), "").strip()
            is_refused = ended.returncode == 1 and phrase in said and seconds <= 2
            failed += not is_refused
            verdict = "ok" if is_refused else "FAIL"
            print(f"{verdict:4} {name:24} {seconds:.2f} s, status {ended.returncode}: {said[:130]!r}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
