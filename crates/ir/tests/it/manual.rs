use lanelift_ir::{Class, ImmKind, Opcode, Props};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ir.md");
const MARKER: &str = "<!-- Made from the opcode table. `LANELIFT_BLESS=1 cargo test -p lanelift-ir` rewrites it. -->\n";

fn immediate(kind: ImmKind) -> Option<&'static str> {
    Some(match kind {
        ImmKind::None => return None,
        ImmKind::Bits | ImmKind::Constant => "a literal",
        ImmKind::Index => "a number",
        ImmKind::IntCC | ImmKind::FloatCC => "a condition",
        ImmKind::Offset => "an offset",
        ImmKind::Narrow => "a width and an offset",
        ImmKind::SlotOffset => "a slot and an offset",
        ImmKind::AtomicOp | ImmKind::ReduceOp => "an operation",
        ImmKind::FuncRef => "a function",
        ImmKind::SigRef => "a signature",
        ImmKind::TrapCode => "a trap code",
        ImmKind::Native => "the backend's number",
        ImmKind::Builtin => "its name",
        ImmKind::Region => "a region",
        ImmKind::Access => "a region and an offset",
        ImmKind::Update => "an operation, a region and an offset",
        ImmKind::Cluster => "an operation and a cluster size",
    })
}

fn row(opcode: Opcode) -> String {
    let info = opcode.info();
    let named = info.args.iter().map(|(name, rule)| format!("`{name}`: {}", rule.describe()));
    let rest = opcode.has(Props::VARIADIC).then(|| "any values".into());
    let operands: Vec<String> = immediate(info.imm).map(String::from).into_iter().chain(named).chain(rest).collect();
    let results: Vec<&str> = info.results.iter().map(|rule| rule.describe()).collect();
    let class = if info.class == Class::Untyped { String::new() } else { info.class.to_string() };
    format!("| `{opcode}` | {class} | {} | {} | {} |\n", operands.join("; "), results.join("; "), opcode.doc().trim())
}

#[test]
fn the_opcode_list_is_current() {
    let manual = std::fs::read_to_string(PATH).unwrap();
    let (prose, _) = manual.split_once(MARKER).expect("the manual has its marker");
    let rows: String = Opcode::ALL.iter().copied().map(row).collect();
    let current =
        format!("{prose}{MARKER}\n| Opcode | T | Operands | Results | Meaning |\n|---|---|---|---|---|\n{rows}");
    if std::env::var_os("LANELIFT_BLESS").is_some() {
        std::fs::write(PATH, &current).unwrap();
    }
    assert!(std::fs::read_to_string(PATH).unwrap() == current, "docs/ir.md is stale; LANELIFT_BLESS=1 rewrites it");
}

#[test]
fn the_examples_are_valid() {
    let manual = std::fs::read_to_string(PATH).unwrap();
    let examples: Vec<&str> = manual.split("```clif\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(examples.len() >= 2);
    for source in examples {
        let module = lanelift_ir::text::parse(source).unwrap_or_else(|error| panic!("{error}"));
        module.functions.iter().for_each(|parsed| parsed.verify(source).unwrap_or_else(|error| panic!("{error}")));
    }
}
