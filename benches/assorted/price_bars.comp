#version 450
// Pools each run of 12 trades into a bar: first, highest, lowest and last price, and total size.
layout(local_size_x = 64) in;
struct Trade { float price; float size; };
struct Bar { float open; float high; float low; float close; float volume; };
layout(std430, binding = 0) readonly buffer TradesBuffer { Trade trades[]; };
layout(std430, binding = 1) writeonly buffer BarsBuffer { Bar bars[]; };
layout(push_constant) uniform Params { uint count; uint period; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    Trade t = trades[i * period];
    Bar bar = Bar(t.price, t.price, t.price, t.price, abs(t.size));
    for (uint k = 1; k < period; k++) {
        t = trades[i * period + k];
        bar.high = max(bar.high, t.price);
        bar.low = min(bar.low, t.price);
        bar.close = t.price;
        bar.volume += abs(t.size);
    }
    bars[i] = bar;
}
