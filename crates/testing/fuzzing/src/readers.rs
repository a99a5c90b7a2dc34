//! Feeds each reader a valid file after a few edits. It must give an error, or something that the rest can rely on.

use std::fs;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::LazyLock;
use std::time::Duration;

use lanelift::{Compiler, ErrorKind, Kernel, Options, Shader, Specialization, internal};
use lanelift_runner::{Launch, Runner};

use crate::choices::Choices;
use crate::data::dtype::tuple;
use crate::data::npy;
use crate::target::Target;
use crate::{Finding, files_in};

type Outcome = Result<(), String>;

const NUMBERS: [u32; 12] = [0, 1, 2, 3, 4, 8, 64, 1024, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];

static TEXTS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let folders = files_in("filetests").into_iter().filter(|path| path.is_dir());
    let texts = folders.flat_map(files_in).filter_map(|path| fs::read_to_string(path).ok());
    // One function at a time, so that an edit is not lost among many.
    let functions =
        |text: String| text.split("\nfunction").skip(1).map(|rest| format!("function{rest}").into()).collect();
    texts.flat_map::<Vec<_>, _>(functions).collect()
});

static SHADERS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let sources =
        files_in("crates/testing/filetest/tests/shaders").into_iter().filter_map(|path| fs::read_to_string(path).ok());
    sources.map_while(|source| lanelift_testkit::glsl(&source)).collect()
});

static SAVED: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let compiler = Compiler::new(saved_target(), Options::default()).expect("no option is set");
    let compile = |bytes: &Vec<u8>| compiler.compile_kernel(&Shader::parse(bytes)?, &Specialization::default());
    SHADERS.iter().skip(1).take(3).map(|bytes| compile(bytes).expect("the tests' shaders compile").save()).collect()
});

fn saved_target() -> lanelift::Target {
    "cortex-m55".parse().expect("every backend is built")
}

/// Edits a file of one of the formats, and reads it.
pub fn readers(bytes: &[u8]) -> Result<(), Finding> {
    let choices = Choices::new(bytes);
    let target = Target::choose(&choices);
    let (extension, file, read): (_, _, fn(&[u8], &Target) -> Outcome) = match choices.below(8) {
        0..=2 if !SHADERS.is_empty() => ("spv", edited(&choices, choices.pick(&SHADERS), spirv_pieces), spirv),
        3 if !SHADERS.is_empty() => ("kernel", sealed(edited(&choices, choices.pick(&SAVED), saved_pieces)), saved),
        4 => ("npy", edited(&choices, array_file(&choices), text_pieces), array),
        _ => ("clif", edited(&choices, choices.pick(&TEXTS), text_pieces), text),
    };
    let outcome =
        catch_unwind(std::panic::AssertUnwindSafe(|| read(&file, target))).unwrap_or_else(|_| Err("a panic".into()));
    outcome.map_err(|message| Finding { message: format!("on {}, {message}", target.name), file, extension })
}

/// How a format divides, so that most edits get past its first checks.
struct Pieces {
    /// Lines or instructions.
    large: Vec<Range<usize>>,
    /// Tokens or words.
    small: Vec<Range<usize>>,
    spell: fn(u32) -> Vec<u8>,
}

fn ranges<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<Range<usize>> {
    pieces.scan(0, |end, piece| Some(std::mem::replace(end, *end + piece.len())..*end)).collect()
}

fn text_pieces(file: &[u8]) -> Pieces {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut small = ranges(file.chunk_by(|a, b| is_word(a) && is_word(b)));
    small.retain(|token| !file[token.start].is_ascii_whitespace());
    Pieces {
        large: ranges(file.split_inclusive(|&byte| byte == b'\n')),
        small,
        spell: |number| number.to_string().into(),
    }
}

fn spirv_pieces(file: &[u8]) -> Pieces {
    let next = |last: &Range<usize>| {
        let words = u16::from_le_bytes(*file.get(last.end + 2..)?.first_chunk()?).max(1);
        Some(last.end..last.end + 4 * usize::from(words)).filter(|range| range.end <= file.len())
    };
    let large: Vec<_> = std::iter::successors(Some(0..file.len().min(20)), next).collect();
    // Long instructions hold the shader's source text, which is not worth editing.
    let words = large.iter().filter(|range| range.len() <= 64).flat_map(|range| range.clone().step_by(4));
    let small = words.map(|start| start..file.len().min(start + 4)).collect();
    Pieces { large, small, spell: |number| number.to_le_bytes().into() }
}

fn saved_pieces(file: &[u8]) -> Pieces {
    // A saved kernel's fields are unaligned, and lie before and after the code, so edit near the two ends.
    let starts = (0..file.len().saturating_sub(4)).filter(|&start| start < 500 || start + 300 > file.len());
    Pieces {
        large: ranges(file.chunks(61)),
        small: starts.map(|start| start..start + 4).collect(),
        spell: |number| number.to_le_bytes().into(),
    }
}

fn edited(choices: &Choices, mut file: Vec<u8>, divide: fn(&[u8]) -> Pieces) -> Vec<u8> {
    for _ in 0..choices.pick(&[1, 1, 1, 2, 3, 8]) {
        let Pieces { large, small, spell } = divide(&file);
        if large.is_empty() || small.is_empty() {
            break;
        }
        let (piece, part) = (choices.pick(&large), choices.pick(&small));
        let (place, new) = match choices.below(16) {
            0 => (piece, Vec::new()),
            1 => (piece.start..piece.start, file[choices.pick(&large)].into()),
            2 => (part.start..if choices.one_in(2) { file.len() } else { part.end }, Vec::new()),
            3 => (part.start..part.start + 1, vec![choices.below(256) as u8]),
            4..=6 => {
                (part.start..part.start + 1, vec![file[part.start].wrapping_add_signed(choices.pick(&[-2, -1, 1, 2]))])
            }
            7..=9 => (part, spell(choices.pick(&NUMBERS))),
            10 => (part, file[choices.pick(&small)].into()),
            // One that starts or ends alike is probably of the same kind: a value, a type, an id or an opcode.
            _ => {
                let is_alike = |other: &&Range<usize>| {
                    file[other.start] == file[part.start] || file[other.end - 1] == file[part.end - 1]
                };
                let alike: Vec<_> = small.iter().filter(is_alike).collect();
                (part.clone(), file[choices.pick(&alike).clone()].into())
            }
        };
        file.splice(place, new);
    }
    file
}

/// Puts a saved kernel's length and checksum right, so that the reader goes on to its fields.
fn sealed(mut file: Vec<u8>) -> Vec<u8> {
    if let length @ 20.. = file.len() {
        file[12..16].copy_from_slice(&(length as u32).to_le_bytes());
        let checksum = crc32fast::hash(&file[..length - 4]);
        file[length - 4..].copy_from_slice(&checksum.to_le_bytes());
    }
    file
}

fn array_file(choices: &Choices) -> Vec<u8> {
    let fields = "[('a', '<f4', (2, 3)), ('', '|V2'), ('b', [('c', '<i2'), ('d', '<c8')])]";
    let (descr, bytes) = choices.pick(&[("'|u1'", 1), ("'<i2'", 2), ("'<f8'", 8), ("'<c8'", 8), (fields, 36)]);
    let shape: Vec<_> = (0..choices.below(4)).map(|_| choices.below(4) as u64).collect();
    let content = choices.data().bytes(shape.iter().product::<u64>() as usize * bytes);
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {}, }}", tuple(&shape));
    let mut file = npy::write(&header, &content);
    for (old, new) in [(&b"False"[..], &b"True "[..]), (b"<", b">")] {
        if let Some(at) = file.windows(old.len()).position(|own| own == old)
            && choices.one_in(2)
        {
            file[at..at + old.len()].copy_from_slice(new);
        }
    }
    file
}

fn options() -> Options {
    let mut options = Options::default();
    options.verify = true;
    // The checkers are slow on the largest functions that the default allows.
    options.limits.compile_bytes = 16 << 20;
    options
}

/// Any refusal will do, but not one that blames Lanelift.
fn accepted<T>(result: Result<T, lanelift::Error>) -> Result<Option<T>, String> {
    match result {
        Err(error) if error.kind() == ErrorKind::Internal => Err(error.to_string()),
        result => Ok(result.ok()),
    }
}

fn text(file: &[u8], target: &Target) -> Outcome {
    let (source, compiler) = (String::from_utf8_lossy(file), Compiler::new(target.machine.clone(), options()));
    if let Ok(module) = lanelift_ir::text::parse(&source) {
        for function in &module.functions {
            let signature = &function.func.signature;
            function.comments.iter().for_each(|&line| _ = lanelift_ir::text::parse_run_line(&source, line, signature));
        }
    }
    accepted(compiler.and_then(|compiler| compiler.compile_text(&source)).map(|module| module.object())).map(drop)
}

/// A kernel that is accepted may compute anything, but only within its own memory.
fn spirv(file: &[u8], target: &Target) -> Outcome {
    let translated =
        Shader::parse(file).and_then(|shader| internal::translate(&shader, &Specialization::default(), &options()));
    let Some((kernel, interface)) = accepted(translated)? else { return Ok(()) };
    let mut runner = Runner::new(target.name, &options()).map_err(|error| error.to_string())?;
    runner.timeout = Some(Duration::from_millis(200));
    let words = |count: usize| (0..count as u32).flat_map(|index| (index * 7 % 23).to_le_bytes()).collect();
    let buffers = (0..interface.bindings.len()).map(|index| words(400 << index.min(2))).collect();
    let push = words(interface.push.map_or(0, |block| block.size.div_ceil(4) as usize));
    match runner.dispatch(&kernel, &[Launch::new(buffers, push, [2, 1, 1])]).remove(0) {
        Err(fault) if !fault.contains("over a limit") && !fault.contains("stopped after") => Err(fault),
        _ => Ok(()),
    }
}

fn saved(file: &[u8], _: &Target) -> Outcome {
    let Some(kernel) = accepted(Kernel::open(file, &saved_target()))? else { return Ok(()) };
    let again = Kernel::open(&kernel.save(), &saved_target()).map_err(|error| error.to_string())?;
    let is_same = again.module().object() == kernel.module().object() && again.save() == kernel.save();
    if is_same { Ok(()) } else { Err("saving and opening again changes the kernel".into()) }
}

fn array(file: &[u8], _: &Target) -> Outcome {
    let Ok(array) = npy::Array::read(file) else { return Ok(()) };
    let mut count = 0;
    array.try_for_each(|_, _| {
        count += 1;
        Outcome::Ok(())
    })?;
    if array.shape.iter().try_fold(array.dtype.layout.count(), |count, &size| count.checked_mul(size)) != Some(count) {
        return Err("the content does not fit the shape".into());
    }
    let shape = array.shape.clone();
    let (content, Some(header)) = array.into_bytes() else { return Ok(()) };
    let again = npy::Array::read(&npy::write(&header, &content))?;
    (again.shape == shape && again.content == content)
        .then_some(())
        .ok_or("writing and reading again changes the array".into())
}
