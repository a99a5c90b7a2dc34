//! ISLE declarations made from the IR's tables.

use std::fmt::Debug;

use lanelift_ir::{AtomicOp, Builtin, Class, FloatCC, ImmKind, IntCC, Lane, Opcode, Props, ReduceOp, types};

use crate::Purpose;

/// How many operands the prelude's `parts` gives.
const MAX_ARGS: usize = 5;

/// The IR's enums and type constants, and a term for each opcode.
pub fn terms(purpose: Purpose) -> String {
    fn declare<T: Debug>(name: &str, variants: &[T]) -> String {
        enumeration(name, variants.iter().map(|variant| format!("{variant:?}")))
    }
    let mut text = [
        declare("Opcode", Opcode::ALL),
        declare("Lane", &Lane::ALL),
        declare("IntCC", IntCC::ALL),
        declare("FloatCC", FloatCC::ALL),
        declare("AtomicOp", AtomicOp::ALL),
        declare("ReduceOp", ReduceOp::ALL),
        declare("Builtin", Builtin::ALL),
    ]
    .concat();
    text.extend(types::NAMED.iter().map(|(name, _)| format!("(extern const ${name} Type)\n")));
    text.extend(Opcode::ALL.iter().filter_map(|&opcode| term(opcode, purpose)));
    text
}

pub fn enumeration(name: &str, variants: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let variants: String = variants.into_iter().map(|variant| format!(" {}", variant.as_ref())).collect();
    format!("(type {name} extern (enum{variants}))\n")
}

/// The pattern that matches an immediate, and the name and type of each thing that it binds.
fn immediate(kind: ImmKind) -> Option<(String, Vec<(&'static str, String)>)> {
    let whole = |ty: &str| (format!("(Imm.{kind:?} imm)"), vec![("imm", ty.to_owned())]);
    let split = |term: &str, first, ty: &str| {
        (format!("(Imm.{kind:?} ({term} {first} offset))"), vec![(first, ty.to_owned()), ("offset", "i32".to_owned())])
    };
    Some(match kind {
        ImmKind::None => ("_".to_owned(), Vec::new()),
        ImmKind::Bits => whole("u64"),
        ImmKind::Index => whole("u32"),
        ImmKind::Offset => whole("i32"),
        ImmKind::Narrow => split("narrow_access", "bits", "u8"),
        ImmKind::SlotOffset => split("slot_offset", "slot", "StackSlot"),
        ImmKind::Constant | ImmKind::FuncRef | ImmKind::TrapCode | ImmKind::Region => whole(&format!("{kind:?}")),
        ImmKind::IntCC | ImmKind::FloatCC | ImmKind::AtomicOp | ImmKind::ReduceOp => whole(&format!("{kind:?}")),
        ImmKind::Builtin => whole("Builtin"),
        _ => return None,
    })
}

/// `(name ty immediate... operands...)`, without `ty` if the opcode has no controlling type.
fn term(opcode: Opcode, purpose: Purpose) -> Option<String> {
    let (info, name) = (opcode.info(), opcode.name());
    let rewrites = purpose == Purpose::Rewriting;
    if opcode.has(Props::VARIADIC) || (rewrites && info.results.len() != 1) {
        return None;
    }
    let (imm, mut params) = immediate(info.imm)?;
    let is_typed = info.class != Class::Untyped;
    if is_typed {
        params.insert(0, ("ty", "Type".to_owned()));
    }
    let args = &["a", "b", "c", "d", "e"][..info.args.len()];
    params.extend(args.iter().map(|&arg| (arg, "Value".to_owned())));
    let (names, types): (Vec<_>, Vec<_>) = params.into_iter().unzip();
    let (names, types, args) = (names.join(" "), types.join(" "), args.join(" "));

    let unused = " _".repeat(MAX_ARGS - info.args.len());
    let parts = format!("(parts (Opcode.{opcode:?}) {} {imm} {args}{unused})", if is_typed { "ty" } else { "_" });
    if !rewrites {
        return Some(format!("(decl {name} ({types}) Inst)\n(extractor ({name} {names}) {parts})\n"));
    }
    let (ty, imm) = (if is_typed { "ty" } else { "$I8" }, if imm == "_" { "(Imm.None)" } else { &imm });
    let make = format!("(make{} (Opcode.{opcode:?}) {ty} {imm} {args})", info.args.len());
    Some(format!(
        "(decl {name} ({types}) Value)\n(extractor ({name} {names}) (def {parts}))\n(rule ({name} {names}) {make})\n"
    ))
}
