// Softmax over each row of a matrix. One workgroup takes one row.

@group(0) @binding(0) var<storage, read> scores: array<f32>;
@group(0) @binding(1) var<storage, read_write> weights: array<f32>;
var<immediate> columns: u32;

// Set it when compiling, with `--spec temperature=0.5`.
override temperature: f32 = 1.0;

const WIDTH = 64u;
var<workgroup> partial: array<f32, WIDTH>;

// Combines one value from each invocation: their maximum, or their sum.
fn combine(lane: u32, value: f32, is_maximum: bool) -> f32 {
    workgroupBarrier();
    partial[lane] = value;
    for (var step = WIDTH / 2u; step > 0u; step /= 2u) {
        workgroupBarrier();
        if lane < step {
            let a = partial[lane];
            let b = partial[lane + step];
            partial[lane] = select(a + b, max(a, b), is_maximum);
        }
    }
    workgroupBarrier();
    return partial[0];
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let row = group.x * columns;

    var largest = -3.4e38f;
    for (var i = lane; i < columns; i += WIDTH) {
        largest = max(largest, scores[row + i]);
    }
    largest = combine(lane, largest, true);

    var sum = 0.0;
    for (var i = lane; i < columns; i += WIDTH) {
        let weight = exp((scores[row + i] - largest) / temperature);
        weights[row + i] = weight;
        sum += weight;
    }
    sum = combine(lane, sum, false);

    for (var i = lane; i < columns; i += WIDTH) {
        weights[row + i] /= sum;
    }
}
