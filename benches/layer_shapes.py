"""The layers at other shapes and in other spellings, written out as a folder of shaders with their twins."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from workloads import LAYERS

CHANNELS = (3, 8, 24, 40, 96)
WIDTH = 32  # Of a workgroup.
PER_CHANNEL = {"bias": "i32 {0}", "multipliers": "i32 {0}", "shifts": "i32 {0}"}
TYPES = {"i8": "int8_t", "u8": "uint8_t", "i16": "int16_t", "i32": "int", "u32": "uint"}


@dataclass(frozen=True)
class Case:
    name: str
    shader: str
    twin: str
    groups: list[str]
    buffers: list[str]
    push: list[str] = field(default_factory=list)


def ceil(count: int, size: int) -> str:
    return str(-(-count // size))


def reshaped(layer: str, shape: dict[str, int], groups: list[str], buffers: list[str]) -> Case:
    """One of the layers, with other values for its constants."""

    def text(suffix: str) -> str:
        source = (LAYERS / layer).with_suffix(suffix).read_text()
        for name, value in shape.items():
            source = re.sub(rf"\b{name} = \d+", f"{name} = {value}", source, count=1)
        return source

    return Case("_".join([layer, *map(str, shape.values())]), text(".comp"), text(".c"), groups, buffers)


def reshaped_layers() -> Iterator[Case]:
    for c, other in zip(CHANNELS, (8, 40, 3, 96, 24)):
        scales, other_scales = ([f"i32 {count}"] * 3 for count in (c, other))
        buffers = [f"i8 n * 35 * {other}", f"i8 {c * other * 9}", *scales, f"i8 n * 35 * {c}"]
        yield reshaped("conv3x3", {"H": 5, "W": 7, "CI": other, "CO": c}, [ceil(c, 32), "35", "n"], buffers)
        buffers = [f"i8 n * 49 * {c}", f"i8 {c * other}", *other_scales, f"i8 n * 49 * {other}"]
        yield reshaped("conv1x1", {"PIXELS": 49, "CI": c, "CO": other}, [ceil(other, 64), "49", "n"], buffers)
        depth = other * 5 + 1
        buffers = [f"i8 n * {depth}", f"i8 {c * depth}", *scales, f"i8 n * {c}"]
        yield reshaped("dense", {"CI": depth, "CO": c}, [ceil(c, 64), "1", "n"], buffers)
        buffers = [f"i8 n * 63 * {c}", f"i8 {9 * c}", *scales, f"i8 n * 63 * {c}"]
        yield reshaped("depthwise3x3", {"H": 9, "W": 7, "C": c}, [ceil(c, 64), "63", "n"], buffers)
        buffers = [f"i8 n * 15 * 21 * {c}", f"i8 n * 35 * {c}"]
        yield reshaped("avgpool", {"H": 15, "W": 21, "C": c}, [ceil(c, 64), "35", "n"], buffers)
    yield reshaped("add_q8", {"N": 1001}, [ceil(1001, 64), "1", "n"], ["i8 n * 1001"] * 3)
    for taps in (5, 24, 67):
        buffers = [f"i16 n * {333 + taps - 1}", f"i16 {taps}", "i16 n * 333"]
        yield reshaped("fir_q15", {"N": 333, "TAPS": taps}, [ceil(333, 64), "1", "n"], buffers)


# The spellings are written once, in what GLSL and C have in common. `X`, `Y` and `Z` are the ids.
HELPERS = """
int scale(int x, int multiplier, int shift) {
    int high = int((int64_t(x) * int64_t(multiplier) + (int64_t(1) << 30)) >> 31);
    int mask = (1 << shift) - 1, threshold = (mask >> 1) + (high < 0 ? 1 : 0);
    return (high >> shift) + ((high & mask) > threshold ? 1 : 0);
}
#define REQUANTISE(sum, c) int8_t(min(max(scale(sum + (bias[c] >> 18), \\
    (multipliers[c] & 0x3fffffff) | 0x40000000, 9 + (shifts[c] & 1)) - 5, -120), 127))
"""
C_PRELUDE = """#include "abi.h"
typedef uint32_t uint;
#define int(x) ((int)(x))
#define uint(x) ((uint)(x))
#define int8_t(x) ((int8_t)(x))
#define int64_t(x) ((int64_t)(x))
static inline int min(int x, int y) { return x < y ? x : y; }
static inline int max(int x, int y) { return x > y ? x : y; }
static inline int bitfieldExtract(int x, int at, int bits) { return (int)((uint)x << (32 - at - bits)) >> (32 - bits); }
static inline
"""
GLSL_PRELUDE = f"""#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = {WIDTH}) in;
"""
WINDOW = """
    for (int ky = 0; ky < K; ky++)
        for (int kx = 0; kx < K; kx++) {
            int iy = oy * S + ky - P, ix = ox * S + kx - P;
            if (P > 0 && (iy < 0 || iy >= H || ix < 0 || ix >= W)) continue;
            %s
        }
"""
CONVOLVE = WINDOW % """for (int k = 0; k < CI; k++)
                sum += (int(x[((Z * H + iy) * W + ix) * CI + k]) + 128) * int(w[((c * K + ky) * K + kx) * CI + k]);"""
DEPTHWISE = WINDOW % "sum += (int(x[((Z * H + iy) * W + ix) * CO + c]) - 7) * int(w[(ky * K + kx) * CO + c]);"
POOL = WINDOW % "sum = max(sum, int(x[((Z * H + iy) * W + ix) * CO + c]));"
BY_PIXEL = "int c = X, oy = Y / OW, ox = Y % OW, sum = 0;"
FLAT = "uint i = uint(X); int c = int(i % CO), ox = int(i / CO % OW), oy = int(i / (CO * OW)), sum = 0;"
STORE = "y[((Z * OH + oy) * OW + ox) * CO + c] = "
FINISH = STORE + "REQUANTISE(sum, c);"
PADDED_BY_VALUE = """
    for (int ky = 0; ky < K; ky++)
        for (int kx = 0; kx < K; kx++)
            for (int k = 0; k < CI; k++) {
                uint iy = uint(oy * S + ky - P), ix = uint(ox * S + kx - P);
                int v = iy < H && ix < W ? int(x[((Z * H + iy) * W + ix) * CI + k]) : 3;
                sum += int(w[((c * K + ky) * K + kx) * CI + k]) * (v - 3);
            }
"""
WORDS = """
    for (int k = 0; k < CI / 4; k++) {
        int a = x[(Z * H * W + Y) * (CI / 4) + k], b = w[c * (CI / 4) + k];
        for (int j = 0; j < 4; j++) sum += (bitfieldExtract(a, 8 * j, 8) + %d) * bitfieldExtract(b, 8 * j, 8);
    }
"""
POINTWISE = "for (int k = 0; k < CI; k++) sum += (int(x[(Z * H * W + oy * W + ox) * CI + k]) %s) * (int(w[%s]) %s);"


def spelled(name: str, body: str, shape: dict[str, int], ids: tuple[str, str], types: tuple[str, str]) -> Case:
    """`ids` are how many there are along x and y, and `types` those of the input and the weights."""
    shape = {"H": 9, "W": 7, "K": 1, "S": 1, "P": 0, "CI": 1} | shape
    for side in "HW":
        shape[f"O{side}"] = (shape[side] + 2 * shape["P"] - shape["K"]) // shape["S"] + 1
    width, height = (eval(count, dict(shape)) for count in ids)
    inputs = shape["H"] * shape["W"] * (shape["CO"] if shape["CI"] == 1 else shape["CI"])
    per_word = 4 if types[0] == "i32" else 1
    buffers = {"x": f"{types[0]} n * {inputs // per_word}"}
    if "w[" in body:
        buffers["w"] = f"{types[1]} {shape['CO'] * shape['K'] ** 2 * shape['CI'] // per_word}"
    if "REQUANTISE" in body:
        buffers |= {buffer: size.format(shape["CO"]) for buffer, size in PER_CHANNEL.items()}
    buffers["y"] = f"i8 n * {shape['OH'] * shape['OW'] * shape['CO']}"
    push = ["i32 -9"] if "zero_point" in body else []
    typed = [(TYPES[size.split()[0]], buffer) for buffer, size in buffers.items()]
    constants = "".join(f"#define {constant} {value}\n" for constant, value in shape.items())

    bindings = (f"layout(binding = {at}) buffer B{at} {{ {ty} {buffer}[]; }};" for at, (ty, buffer) in enumerate(typed))
    shader = f"""{GLSL_PRELUDE}{HELPERS}{constants}{"".join(bindings)}
layout(push_constant) uniform Push {{ int zero_point; }};
void main() {{
    int X = int(gl_GlobalInvocationID.x), Y = int(gl_GlobalInvocationID.y), Z = int(gl_GlobalInvocationID.z);
    if (X >= {width}) return;
    {body}
}}
"""
    twin = f"""{C_PRELUDE}{HELPERS}{constants}
static void run({", ".join(f"{ty} *restrict {buffer}" for ty, buffer in typed)}, int zero_point, int batches) {{
    for (int Z = 0; Z < batches; Z++)
        for (int Y = 0; Y < {height}; Y++)
            for (int X = 0; X < {width}; X++) {{ {body} }}
}}
KERNEL {{ run({", ".join(f"BUFFER({at})" for at in range(len(typed)))}, *(const int *)d->push_constants, d->group_count[2]); }}
"""
    return Case(name, shader, twin, [ceil(width, WIDTH), str(height), "n"], list(buffers.values()), push)


def spellings() -> Iterator[Case]:
    pixels, flat, signed = ("CO", "OH * OW"), ("CO * OH * OW", "1"), ("i8", "i8")
    stride2, five = {"K": 3, "S": 2, "P": 1, "H": 13, "W": 11}, {"K": 5, "P": 2}
    yield spelled("conv_stride2", BY_PIXEL + CONVOLVE + FINISH, stride2 | {"CI": 3, "CO": 24}, pixels, signed)
    yield spelled("conv_5x5", BY_PIXEL + CONVOLVE + FINISH, five | {"CI": 8, "CO": 40}, pixels, signed)
    yield spelled("conv_valid", BY_PIXEL + CONVOLVE + FINISH, {"K": 3, "CI": 24, "CO": 8}, pixels, signed)
    same = {"K": 3, "P": 1, "CI": 8, "CO": 24}
    yield spelled("conv_flat", FLAT + CONVOLVE + FINISH, same, flat, signed)
    yield spelled("conv_padded_by_value", BY_PIXEL + PADDED_BY_VALUE + FINISH, same, pixels, signed)
    across = "int c = Y, oy = X / OW, ox = X % OW, sum = 0;"
    yield spelled("conv_pixels_along_x", across + CONVOLVE + FINISH, same, ("OH * OW", "CO"), signed)

    wide, row_major = {"CI": 40, "CO": 24}, "c * CI + k"
    yield spelled("pointwise_flat", FLAT + POINTWISE % ("+ 128", row_major, "") + FINISH, wide, flat, signed)
    body = BY_PIXEL + POINTWISE % ("- 131", row_major, "- 120") + FINISH
    yield spelled("pointwise_unsigned", body, wide, pixels, ("u8", "u8"))
    body = BY_PIXEL + POINTWISE % ("- zero_point", row_major, "") + FINISH
    yield spelled("pointwise_pushed_zero", body, wide, pixels, signed)
    yield spelled("pointwise_io", BY_PIXEL + POINTWISE % ("+ 128", "k * CO + c", "") + FINISH, wide, pixels, signed)
    body = BY_PIXEL + POINTWISE % ("", row_major, "") + "sum >>= 8;" + FINISH
    yield spelled("pointwise_16x8", body, wide, pixels, ("i16", "i8"))
    for name, offset in (("pointwise_words", 128), ("pointwise_symmetric_words", 0)):
        yield spelled(name, BY_PIXEL + WORDS % offset + FINISH, wide, pixels, ("i32", "i32"))

    yield spelled("depthwise_stride2", BY_PIXEL + DEPTHWISE + FINISH, stride2 | {"CO": 24}, pixels, signed)
    yield spelled("depthwise_5x5", BY_PIXEL + DEPTHWISE + FINISH, five | {"CO": 40}, pixels, signed)
    yield spelled("depthwise_flat", FLAT + DEPTHWISE + FINISH, {"K": 3, "P": 1, "CO": 24}, flat, signed)
    pool = "sum = -128;" + POOL + STORE + "int8_t(sum);"
    for channels in (3, 24, 96):
        halving = {"K": 2, "S": 2, "H": 14, "W": 18, "CO": channels}
        yield spelled(f"maxpool_{channels}", BY_PIXEL + pool, halving, pixels, signed)
    yield spelled("maxpool_padded", BY_PIXEL + pool, stride2 | {"CO": 40}, pixels, signed)
    yield spelled("maxpool_flat", FLAT + pool, stride2 | {"CO": 8}, flat, signed)


def write(folder: Path) -> Path:
    """Gives the folder, which then has the format of `kernels`."""
    folder.mkdir(exist_ok=True)
    specs = []
    for case in [*reshaped_layers(), *spellings()]:
        (folder / f"{case.name}.comp").write_text(case.shader)
        (folder / f"{case.name}.c").write_text(case.twin)
        fields = {"n": [1, 16], "groups": case.groups, "buffers": case.buffers, "push": case.push}
        specs += [f"[{case.name}]", *(f"{key} = {json.dumps(value)}" for key, value in fields.items())]
    (folder / "kernels.toml").write_text("\n".join(specs))
    return folder
