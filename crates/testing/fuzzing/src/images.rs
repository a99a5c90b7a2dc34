//! Random kernels on images. They are made as SPIR-V, since the front end turns images into IR.
//!
//! Each invocation reads one image in a few ways, and writes its own texel of another, so nothing races. Levels of
//! detail are given, and nothing is stored as sRGB, since logarithms differ among targets.

use lanelift::image::*;
use lanelift::{Options, Shader, Specialization, internal};
use lanelift_ir::Function;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, ImageOperands, Op, StorageClass};

use crate::choices::Choices;

/// A kernel, and what it expects of its images.
pub struct Generated {
    pub func: Function,
    images: Vec<ImageBinding>,
    size: [u32; 3],
}

/// A module being written. Types and constants are declared anew at each use, which Lanelift allows.
#[derive(Default)]
struct Assembler {
    globals: Vec<u32>,
    body: Vec<u32>,
    bound: u32,
}

fn encode(section: &mut Vec<u32>, op: Op, operands: &[u32]) {
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend(operands);
}

impl Assembler {
    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound
    }

    fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        encode(&mut self.globals, op, &[&[id], operands].concat());
        id
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        let section = if matches!(op, Op::Constant | Op::Variable) { &mut self.globals } else { &mut self.body };
        encode(section, op, &[&[ty, id], operands].concat());
        id
    }

    fn vector_type(&mut self, scalar: u32, length: usize) -> u32 {
        if length == 1 { scalar } else { self.ty(Op::TypeVector, &[scalar, length as u32]) }
    }

    fn vector(&mut self, scalar: u32, parts: &[u32]) -> u32 {
        let ty = self.vector_type(scalar, parts.len());
        if let &[only] = parts { only } else { self.value(Op::CompositeConstruct, ty, parts) }
    }

    /// Declares a variable, and gives its value.
    fn loaded(&mut self, class: StorageClass, ty: u32, decorations: &[(Decoration, u32)]) -> u32 {
        let pointer = self.ty(Op::TypePointer, &[class as u32, ty]);
        let variable = self.value(Op::Variable, pointer, &[class as u32]);
        decorations
            .iter()
            .for_each(|&(it, value)| encode(&mut self.globals, Op::Decorate, &[variable, it as u32, value]));
        self.value(Op::Load, ty, &[variable])
    }

    fn descriptor(&mut self, ty: u32, binding: u32) -> u32 {
        self.loaded(
            StorageClass::UniformConstant,
            ty,
            &[(Decoration::DescriptorSet, 0), (Decoration::Binding, binding)],
        )
    }

    fn finish(mut self, size: [u32; 3]) -> Vec<u8> {
        let (void, main, label) = (self.ty(Op::TypeVoid, &[]), self.id(), self.id());
        let signature = self.ty(Op::TypeFunction, &[void]);
        let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0300, 0, self.bound + 1, 0];
        encode(&mut words, Op::MemoryModel, &[0, 1]);
        encode(&mut words, Op::EntryPoint, &[ExecutionModel::GLCompute as u32, main, b'm'.into()]);
        encode(&mut words, Op::ExecutionMode, &[&[main, ExecutionMode::LocalSize as u32], &size[..]].concat());
        words.extend(self.globals);
        encode(&mut words, Op::Function, &[void, main, 0, signature]);
        encode(&mut words, Op::Label, &[label]);
        words.extend(self.body);
        [Op::Return, Op::FunctionEnd].into_iter().for_each(|op| encode(&mut words, op, &[]));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

struct Generator<'a> {
    choices: &'a Choices<'a>,
    out: Assembler,
    int: u32,
    float: u32,
    ids: [u32; 3],
}

impl Generator<'_> {
    fn integer(&mut self, number: i32) -> u32 {
        self.out.value(Op::Constant, self.int, &[number as u32])
    }

    /// A whole coordinate that follows the invocation's id along `axis`.
    fn index(&mut self, axis: usize) -> u32 {
        let (op, by) = self.choices.pick(&[
            (Op::IMul, 1),
            (Op::IMul, 1),
            (Op::IMul, 1),
            (Op::IMul, 2),
            (Op::ShiftRightArithmetic, 1),
            (Op::BitwiseXor, 5),
        ]);
        let (by, shift) = (self.integer(by), self.integer(self.choices.pick(&[0, 0, 0, -1, 1, 2])));
        let scaled = self.out.value(op, self.int, &[self.ids[axis], by]);
        self.out.value(Op::IAdd, self.int, &[scaled, shift])
    }

    /// `index * step - 0.3`, with one of `steps`.
    fn real(&mut self, axis: usize, steps: &[f32]) -> u32 {
        let [step, start] =
            [self.choices.pick(steps), -0.3].map(|it| self.out.value(Op::Constant, self.float, &[it.to_bits()]));
        let index = self.index(axis);
        let index = self.out.value(Op::ConvertSToF, self.float, &[index]);
        let scaled = self.out.value(Op::FMul, self.float, &[index, step]);
        self.out.value(Op::FAdd, self.float, &[scaled, start])
    }

    /// Reads a colour of type `color` from the combined image and sampler `source`.
    fn read(&mut self, source: u32, image_type: u32, color: u32, dimension: Dimension, has_layers: bool) -> u32 {
        let (choices, is_cube) = (self.choices, dimension == Dimension::Cube);
        let axes = (dimension as usize + 1).min(3);
        let count = axes + usize::from(has_layers);
        if !is_cube && choices.one_in(2) {
            let parts: Vec<_> = (0..count).map(|axis| self.index(axis)).collect();
            let (at, image) = (self.out.vector(self.int, &parts), self.out.value(Op::Image, image_type, &[source]));
            let level = if choices.one_in(4) { self.index(1) } else { self.integer(choices.pick(&[0, 0, 1])) };
            return self.out.value(Op::ImageFetch, color, &[image, at, ImageOperands::LOD.bits(), level]);
        }
        let parts: Vec<_> = (0..count).map(|axis| self.real(axis % 3, &[0.013, 0.11, -0.4, 1.0])).collect();
        let at = self.out.vector(self.float, &parts);
        if matches!(dimension, Dimension::D2 | Dimension::Cube) && choices.one_in(4) {
            let component = self.integer(choices.below(4) as i32);
            return self.out.value(Op::ImageGather, color, &[source, at, component]);
        }
        let level = if choices.one_in(2) {
            self.real(choices.below(2) as usize, &[0.07, 0.5])
        } else {
            self.out.value(Op::Constant, self.float, &[0])
        };
        let mut operands = vec![source, at, ImageOperands::LOD.bits(), level];
        if !is_cube && choices.one_in(3) {
            let parts: Vec<_> = (0..axes).map(|_| self.integer(choices.below(16) as i32 - 8)).collect();
            operands[2] |= ImageOperands::OFFSET.bits();
            operands.push(self.out.vector(self.int, &parts));
        }
        self.out.value(Op::ImageSampleExplicitLod, color, &operands)
    }
}

fn sampler(choices: &Choices) -> Sampler {
    let mut sampler = Sampler::default();
    [sampler.mag_filter, sampler.min_filter, sampler.mip_filter] = [(); 3].map(|()| choices.pick(Filter::ALL));
    (sampler.address, sampler.border) = ([(); 3].map(|()| choices.pick(Address::ALL)), choices.pick(Border::ALL));
    sampler.reduction = if choices.one_in(6) { choices.pick(Reduction::ALL) } else { Reduction::Average };
    sampler
}

pub fn generate(choices: &Choices) -> Generated {
    use Dimension::*;
    let kind = choices.pick(&[SampledType::Float, SampledType::Float, SampledType::Uint, SampledType::Sint]);
    // Random bytes would be NaNs in a float format, whose bits may differ after arithmetic.
    let format = |unfit: &[Numeric]| {
        let is_fit = |format: &Format| format.sampled_type() == kind && !unfit.contains(&format.numeric());
        choices.pick(&Format::ALL.iter().copied().filter(is_fit).collect::<Vec<_>>())
    };
    let formats = [format(&[Numeric::Float, Numeric::Ufloat]), format(&[Numeric::Srgb])];
    let (dimension, size) =
        (choices.pick(&[D2, D2, D2, D1, D3, Cube]), choices.pick(&[[8, 8, 1], [64, 1, 1], [16, 2, 2], [1, 1, 1]]));
    let has_layers = dimension != D3 && choices.one_in(3);

    let mut out = Assembler::default();
    let (int, float) = (out.ty(Op::TypeInt, &[32, 1]), out.ty(Op::TypeFloat, &[32]));
    let scalar =
        if kind == SampledType::Float { float } else { out.ty(Op::TypeInt, &[32, (kind == SampledType::Sint).into()]) };
    let (color, id_type) = (out.vector_type(scalar, 4), out.vector_type(int, 3));
    let id = out.loaded(StorageClass::Input, id_type, &[(Decoration::BuiltIn, BuiltIn::GlobalInvocationId as u32)]);
    let ids = [0, 1, 2].map(|axis| out.value(Op::CompositeExtract, int, &[id, axis]));
    let image_type = out.ty(Op::TypeImage, &[scalar, dimension as u32, 0, has_layers.into(), 0, 1, 0]);
    let source_type = out.ty(Op::TypeSampledImage, &[image_type]);
    let result_type = out.ty(Op::TypeImage, &[scalar, D3 as u32, 0, 0, 0, 2, 0]);
    let (source, result) = (out.descriptor(source_type, 0), out.descriptor(result_type, 1));
    let mut generator = Generator { choices, out, int, float, ids };
    let mut sum = generator.read(source, image_type, color, dimension, has_layers);
    for _ in 0..choices.below(3) {
        let next = generator.read(source, image_type, color, dimension, has_layers);
        sum = generator.out.value(if scalar == float { Op::FSub } else { Op::IAdd }, color, &[sum, next]);
    }
    encode(&mut generator.out.body, Op::ImageWrite, &[result, id, sum]);

    let mut choice = Specialization::default();
    choice.images.extend((0..).zip(formats).map(|(binding, format)| ImageChoice {
        set: 0,
        binding,
        views: vec![format.into()],
    }));
    choice.samplers.push(SamplerChoice { set: 0, binding: 0, states: vec![sampler(choices)] });
    let shader = Shader::parse(&generator.out.finish(size)).expect("the module is valid");
    let (mut func, interface) =
        internal::translate(&shader, &choice, &Options::default()).expect("the module is valid");
    // Relaxed floats have more than one right answer.
    for inst in func.layout_insts().collect::<Vec<_>>() {
        func[inst].flags = func[inst].flags.without(lanelift_ir::Flags::FLOAT);
    }
    Generated { func, images: interface.images, size }
}

/// A filetest line that runs the kernel, on images that may be smaller or larger than the dispatch, padded or short.
pub fn dispatch_line(choices: &Choices, generated: &Generated) -> String {
    let groups = [0, 1, 2].map(|axis| 1 + choices.below([150, 6, 2][axis] / generated.size[axis] + 1));
    let (mut records, mut sizes) = (Vec::new(), Vec::new());
    for image in &generated.images {
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            let whole = groups[axis] * generated.size[axis];
            choices.pick(&[whole, whole, whole + 2, whole - whole / 5, 2 * whole, 1])
        });
        let layers = if image.has_layers { choices.pick(&[1, 3]) } else { 1 };
        let (extent, layers) = match image.dimension {
            Dimension::D1 => ([width, 1, 1], layers),
            Dimension::D3 => ([width, height, depth], 1),
            Dimension::Cube => ([height, height, 1], 6 * layers),
            _ => ([width, height, 1], layers),
        };
        let (format, levels) = (image.views[0].format, if image.is_storage { 1 } else { 1 + choices.below(4) });
        let mut layout =
            Layout::packed(format, [extent[0] + choices.pick(&[0, 0, 3]), extent[1], extent[2]], layers, levels);
        layout.extent = extent;
        layout.write_record(image, &mut records);
        // A caller of the kernel ABI may give too little memory, and must still be safe.
        sizes.push(if choices.one_in(8) { layout.bytes() / 2 } else { layout.bytes() }.to_string());
    }
    let push: Vec<_> = records.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).to_string()).collect();
    let ([x, y, z], seed) = (groups, choices.below(1000));
    format!("; dispatch: groups={x},{y},{z} push={} buffers={} seed={seed}\n", push.join(","), sizes.join(","))
}
