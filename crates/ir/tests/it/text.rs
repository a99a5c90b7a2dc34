use lanelift_ir::{Function, text};
use lanelift_testkit::{Random, cases};

const SAMPLE: &str = "\
function %sample(i32 uext, f32x4) -> i64, f32x4 {
    ss0 = explicit_slot 16, align = 16
    fn0 = %sample(i32 uext, f32x4) -> i64, f32x4
block0(v0: i32, v1: f32x4):
    v2 = stack_addr.i64 ss0+8 ; a comment
    v3 = vconst.f32x4 [0x1.8p1 -Inf NaN:0x5 -0.0]
    v4 = fadd relaxed v1, v3
    v5 = sload16.i64 notrap v2-2
    br_table v0, block1(v5), [block2, block1(v2)]
block1(v6: i64) cold:
    return v6, v4
block2:
    v7, v8 = call fn0(v0, v4)
    trapz v7, user3
    jump block1(v7)
}
";

fn read(source: &str) -> Result<Function, String> {
    let parsed = text::parse(source).map_err(|error| error.to_string())?.functions.pop().ok_or("no function")?;
    parsed.verify(source).map_err(|error| error.to_string())?;
    Ok(parsed.func)
}

fn assert_round_trip(func: &Function) {
    let printed = func.to_string();
    let again = read(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    assert_eq!(again.to_string(), printed);
    assert_eq!((&again.signature, &again.kernel), (&func.signature, &func.kernel));
    let shapes = |func: &Function| {
        func.layout_insts()
            .map(|inst| (func[inst].opcode, func[inst].ty, func[inst].flags, func[inst].imm.kind()))
            .collect::<Vec<_>>()
    };
    assert_eq!(shapes(&again), shapes(func), "{printed}");
}

#[test]
fn printing_then_parsing_gives_the_same_function() {
    assert_round_trip(&read(SAMPLE).unwrap());
    cases::all(&[1, 4, 128]).iter().for_each(|case| assert_round_trip(&case.func));
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let clean = read(SAMPLE).unwrap().to_string();
    for source in [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace("    ", "\t"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.trim_end().into(),
    ] {
        assert_eq!(read(&source).unwrap().to_string(), clean);
    }
}

#[test]
fn errors_say_where_what_and_what_would_work() {
    let cases = [
        ("fadd relaxed", "faddd", "7:10", "faddd"),
        ("v1, v3\n", "v1, v0\n", "7:", "expected f32x4"),
        ("v1, v3\n", "v1, v30\n", "7:5", "v30"),
        ("sload16.i64", "load.i128", "8:", "i128"),
        ("notrap v2-2", "big v2-2", "8:22", "big-endian"),
        ("jump block1(v7)", "return_call fn0(v0, v4)", "15:5", "tail call"),
        ("jump block1(v7)", "jump block1", "15:", "expected [i64]"),
    ];
    for (old, new, place, words) in cases {
        let source = SAMPLE.replace(old, new);
        let error = read(&source).err().unwrap_or_else(|| panic!("`{new}` was accepted"));
        let line = source.lines().nth(place.split(':').next().unwrap().parse::<usize>().unwrap() - 1).unwrap();
        assert!(error.starts_with(place) && error.contains(words) && error.contains(line), "for `{new}`: {error}");
    }
}

#[test]
fn damaged_text_is_refused_or_valid() {
    let mut random = Random(5);
    let words: Vec<&str> = SAMPLE.split_inclusive([' ', '\n', '(', '.', ',']).collect();
    let mut refused = 0;
    for _ in 0..5000 {
        let mut damaged = words.clone();
        let at = random.below(words.len());
        match random.below(3) {
            0 => damaged.truncate(at),
            1 => damaged[at] = random.pick(&words),
            _ => {
                damaged[at] = random.pick(&["", "é", "v4294967295 ", "99999999999999999999999 ", "i8x2048 ", "[", "-"])
            }
        }
        match read(&damaged.concat()) {
            Ok(func) => assert_round_trip(&func),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 2500);
}
