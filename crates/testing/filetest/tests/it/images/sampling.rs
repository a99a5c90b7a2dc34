//! Every dimension with every way to read it, under random formats and samplers.

use lanelift::image::{Address, Border, Compare, Dimension, Filter, Reduction, Sampler, SamplerChoice, Swizzle};

use super::model::{Color, Model};
use super::*;

const POINTS: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Fetch,
    LevelZero,
    Level,
    Gradients,
    Gather,
    Unnormalized,
    Compare,
    GatherCompare,
}

const SHAPES: [(&str, Dimension, bool); 7] = [
    ("1D", Dimension::D1, false),
    ("1DArray", Dimension::D1, true),
    ("2D", Dimension::D2, false),
    ("2DArray", Dimension::D2, true),
    ("3D", Dimension::D3, false),
    ("Cube", Dimension::Cube, false),
    ("CubeArray", Dimension::Cube, true),
];

#[derive(Debug)]
struct Case {
    seed: usize,
    shape: (&'static str, Dimension, bool),
    way: Way,
    view: View,
    sampler: Sampler,
    offset: Option<[i64; 3]>,
}

impl Case {
    fn new(seed: usize, shape: (&'static str, Dimension, bool), way: Way) -> Option<Case> {
        let (random, (_, dimension, has_layers)) = (&mut Random(seed as u64), shape);
        let (is_cube, compares) = (dimension == Dimension::Cube, matches!(way, Way::Compare | Way::GatherCompare));
        let exists = match way {
            Way::Fetch => !is_cube,
            Way::Gather | Way::GatherCompare => is_cube || dimension == Dimension::D2,
            Way::Unnormalized => !has_layers && matches!(dimension, Dimension::D1 | Dimension::D2),
            Way::Compare => dimension != Dimension::D3 && !(is_cube && has_layers),
            _ => true,
        };
        let is_fit = |format: &Format| {
            format.is_depth() == compares
                && format.align() < 8
                && !(is_cube && format.sampled_type() != SampledType::Float)
        };
        let mut view = View::from(random.pick(&Format::ALL.iter().copied().filter(is_fit).collect::<Vec<_>>()));
        if random.below(3) == 0 && !compares {
            view.swizzle = [(); 4]
                .map(|()| random.pick(&[Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A, Swizzle::Zero, Swizzle::One]));
        }
        let mut sampler = Sampler::default();
        let filters = if prefix(view.format).is_empty() {
            &[Filter::Linear, Filter::Linear, Filter::Nearest][..]
        } else {
            &[Filter::Nearest]
        };
        [sampler.mag_filter, sampler.min_filter, sampler.mip_filter] = [(); 3].map(|()| random.pick(filters));
        sampler.address = [(); 3].map(|()| random.pick(Address::ALL));
        (sampler.border, sampler.compare) = (random.pick(Border::ALL), random.pick(Compare::ALL));
        if !is_cube && !compares && random.below(4) == 0 {
            sampler.reduction = random.pick(Reduction::ALL);
        }
        if random.below(3) == 0 {
            (sampler.lod_bias, sampler.min_lod, sampler.max_lod) =
                random.pick(&[(0.3, 0.0, 1.7), (-0.4, 0.6, 9.0), (0.0, 0.0, 0.0)]);
        }
        if way == Way::Unnormalized {
            sampler.address = [(); 3].map(|()| random.pick(&[Address::ClampToEdge, Address::ClampToBorder]));
            (sampler.is_unnormalized, sampler.min_lod, sampler.max_lod) = (true, 0.0, 0.0);
        }
        let offset = (!is_cube && way != Way::Unnormalized && random.below(2) == 0)
            .then(|| [(); 3].map(|()| random.below(16) as i64 - 8));
        exists.then_some(Case { seed, shape, way, view, sampler, offset })
    }

    /// The coordinates within a layer.
    fn axes(&self) -> usize {
        match self.shape.1 {
            Dimension::D1 => 1,
            Dimension::D2 => 2,
            _ => 3,
        }
    }

    /// A query has its point and layer, its steps along x and y, and its level and reference.
    fn expression(&self) -> String {
        let (axes, has_layers) = (self.axes(), self.shape.2);
        let vector = |kind: &str, parts: &[String]| {
            if parts.len() == 1 { parts[0].clone() } else { format!("{kind}vec{}({})", parts.len(), parts.join(", ")) }
        };
        let mut parts: Vec<_> =
            "xyz".chars().take(axes).chain(has_layers.then_some('w')).map(|part| format!("q[0].{part}")).collect();
        let (point, steps) = (vector("", &parts), format!("q[1].{0}, q[2].{0}", &"xyz"[..axes]));
        let offset = self.offset.map(|offset| vector("i", &offset.map(|part| part.to_string())[..axes]));
        let (suffix, offset) = offset.map_or(("", String::new()), |offset| ("Offset", format!(", {offset}")));
        match self.way {
            Way::Fetch => {
                let whole: Vec<_> = parts.iter().map(|part| format!("int(floor({part} * 4.0))")).collect();
                format!("texelFetch{suffix}(image, {}, int(floor(q[3].x)){offset})", vector("i", &whole))
            }
            Way::LevelZero | Way::Unnormalized => format!("textureLod{suffix}(image, {point}, 0.0{offset})"),
            Way::Level => format!("textureLod{suffix}(image, {point}, q[3].x{offset})"),
            Way::Gradients => format!("textureGrad{suffix}(image, {point}, {steps}{offset})"),
            Way::Gather => format!("textureGather{suffix}(image, {point}{offset}, {})", self.seed % 4),
            Way::GatherCompare => format!("textureGather{suffix}(image, {point}, q[3].y{offset})"),
            Way::Compare => {
                parts.resize(parts.len().max(2), "0.0".into());
                parts.push("q[3].y".into());
                format!("textureGrad{suffix}(image, {}, {steps}{offset})", vector("", &parts))
            }
        }
    }

    fn expected(&self, model: &Model, query: &[[f32; 4]]) -> Color {
        let [point, x_step, y_step] = [0, 1, 2].map(|row| [0, 1, 2].map(|axis| f64::from(query[row][axis])));
        let (layer, lod) = (if self.shape.2 { f64::from(query[0][3]) } else { 0.0 }, f64::from(query[3][0]));
        match self.way {
            Way::Fetch => {
                let mut at = [0, 0, (layer * 4.0).floor() as i64];
                (0..self.axes()).for_each(|axis| at[axis] = (point[axis] * 4.0).floor() as i64 + model.offset[axis]);
                model.fetch(lod.floor() as isize as usize, at)
            }
            Way::LevelZero | Way::Unnormalized => model.sample(point, layer, 0.0),
            Way::Level => model.sample(point, layer, lod),
            Way::Gradients | Way::Compare => model.sample(point, layer, model.lod(point, [x_step, y_step])),
            Way::Gather | Way::GatherCompare => model.gather(point, layer, self.seed % 4),
        }
    }

    fn faults(&self, all: &[Runner]) -> Vec<String> {
        let (random, (name, dimension, has_layers), format) =
            (&mut Random(!self.seed as u64), self.shape, self.view.format);
        let shadow = if format.is_depth() { "Shadow" } else { "" };
        let source = format!(
            "layout(local_size_x = 32) in;
            layout(binding = 0) buffer Queries {{ vec4 queries[][4]; }};
            layout(binding = 1) buffer Colors {{ vec4 colors[]; }};
            layout(binding = 2) uniform {}sampler{name}{shadow} image;
            void main() {{ vec4 q[4] = queries[id.x]; colors[id.x] = vec4({}); }}",
            prefix(format),
            self.expression()
        );
        let extent = match dimension {
            Dimension::D1 => [random.pick(&[13, 8]), 1, 1],
            Dimension::D2 => [random.pick(&[13, 8]), random.pick(&[5, 1]), 1],
            Dimension::D3 => [9, 4, 5],
            _ => random.pick(&[[4, 4, 1], [5, 5, 1]]),
        };
        let layers = if has_layers { 3 } else { 1 } * if dimension == Dimension::Cube { 6 } else { 1 };
        let layout = padded(format, extent, layers, 3);
        let mut texel = || {
            format.encode([(); 4].map(|()| {
                if prefix(format).is_empty() {
                    (fraction(random) * 1.2 - 0.2).to_bits()
                } else {
                    random.below(200) as u32
                }
            }))
        };
        let bytes: Vec<u8> =
            (0..layout.bytes() / format.bytes()).flat_map(|_| texel().into_iter().take(format.bytes())).collect();
        let reach = if self.way == Way::Unnormalized { 12.0 } else { 2.4 };
        let mut query = |index: usize| {
            let (mut numbers, is_near) = (
                |reach: f32, centre: f32| [(); 4].map(|()| (2.0 * fraction(random) - 1.0) * reach + centre),
                index.is_multiple_of(2),
            );
            let point = if is_near && dimension != Dimension::Cube { numbers(0.6, 0.5) } else { numbers(reach, 0.0) };
            let ([lod, ..], [reference, ..]) = (numbers(2.2, 1.4), numbers(0.7, 0.5));
            [point, numbers(0.5, 0.0), numbers(0.2, 0.0), [lod, reference, 0.0, 0.0]]
        };
        let queries: Vec<[[f32; 4]; 4]> = (0..POINTS).map(&mut query).collect();
        let mut job = Job::new(&source, [POINTS as u32 / 32, 1, 1]);
        job.memory = vec![
            queries.as_flattened().as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect(),
            vec![0; POINTS * 16],
        ];
        job.choose(2, &[self.view]);
        job.choice.samplers.push(SamplerChoice { set: 0, binding: 2, states: vec![self.sampler] });
        job.add_image(&layout, &bytes);
        let faults = job.faults(in_turn(all, self.seed), |memory| {
            for (query, found) in queries.iter().zip(from_words(&memory[1]).chunks(4)) {
                let (offset, reference) =
                    (self.offset.unwrap_or_default(), format.is_depth().then_some(query[3][1].into()));
                let model = Model {
                    dimension,
                    layout: &layout,
                    bytes: &bytes,
                    view: self.view,
                    sampler: self.sampler,
                    offset,
                    reference,
                };
                let (wanted, found) =
                    (self.expected(&model, query), [0, 1, 2, 3].map(|at| f64::from(f32::from_bits(found[at]))));
                if !found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-4) {
                    return Err(format!("{query:?} gives {found:?}, not {wanted:?}"));
                }
            }
            Ok(())
        });
        faults
            .into_iter()
            .map(|fault| format!("{name} {:?} {format} {} {:?} on {fault}", self.way, self.sampler, self.offset))
            .collect()
    }
}

#[test]
fn sampling_follows_the_specification() {
    use Way::*;
    let ways = [Fetch, LevelZero, Level, Gradients, Gather, Unnormalized, Compare, GatherCompare];
    let rounds = if is_thorough() { 4 } else { 1 };
    let pairs = (0..rounds).flat_map(|_| SHAPES).flat_map(|shape| ways.map(|way| (shape, way)));
    let cases = some(pairs.enumerate().filter_map(|(seed, (shape, way))| Case::new(seed + seed / 8, shape, way)));
    let all = runners(&checked());
    assert_no_faults(&faults_in(&cases, |case| case.faults(&all)));
}
