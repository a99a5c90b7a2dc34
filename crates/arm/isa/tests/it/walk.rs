//! Tries each encoding of a table with many operands.

use lanelift_arm_isa::{Class, Field, Form, Kind, Role, Spelling, Table};
use lanelift_testkit::{Assembler, Random};

const SAMPLES_PER_FORM: usize = 40;

/// An instruction set as the walk sees it.
pub struct Walk {
    /// The arguments of `llvm-mc`.
    pub arguments: &'static [&'static str],
    /// The highest number of a vector register.
    pub last_vector: i32,
    /// Vector register numbers that give the same quotient by this overlap.
    pub vector_span: i32,
    /// Whether the machine has this instruction, given its row's name and its text.
    pub has: fn(&str, &str) -> bool,
    /// An instruction as it lies in memory.
    pub bytes: fn(&Form, u32) -> Vec<u8>,
}

impl Walk {
    /// Panics unless each sample of each row assembles to the bytes that the row gives.
    pub fn check(&self, tables: &[Table]) {
        let Some(assembler) = Assembler::find(self.arguments) else { return };
        let mut random = Random(1);
        let mut cases = Vec::new();
        for (name, row) in tables.iter().copied().flatten() {
            for form in row.forms {
                assert_eq!(form.fields.len(), row.operands().len(), "{name}: {}", form.text());
                let samples = self.samples(row.operands(), form, &mut random);
                assert!(!samples.is_empty(), "{name}: no operands fit `{}`", form.text());
                // The assembler is as free as we are to choose among encodings, so try each only where we choose it.
                let chosen = |operands: &&Vec<i32>| {
                    let flags = form.sets_flags_outside_it();
                    row.encode(operands, flags).is_some_and(|(chosen, _)| std::ptr::eq(chosen, form))
                };
                assert!(samples.iter().any(|operands| chosen(&operands)), "{name}: `{}` is never chosen", form.text());
                for operands in samples.iter().filter(chosen) {
                    let mut text = String::new();
                    form.print(&mut text, operands, Spelling::default()).unwrap();
                    if (self.has)(name, &text) {
                        cases.push((complete_block(text), (self.bytes)(form, form.encode(operands).unwrap())));
                    }
                }
            }
        }
        for (text, bytes) in &mut cases {
            let fillers = text.lines().skip(1).map(|line| if line.starts_with("vand") { VAND } else { NOP });
            bytes.extend(fillers.flatten());
        }
        assembler.assert_encodings("", &cases);
    }

    fn samples(&self, roles: &[&Field], form: &Form, random: &mut Random) -> Vec<Vec<i32>> {
        let numbers = numbers();
        let mut fitting = std::collections::BTreeMap::new();
        let mut samples = Vec::new();
        for _ in 0..SAMPLES_PER_FORM {
            let mut operands: Vec<i32> = Vec::new();
            for (index, field) in form.fields.iter().enumerate() {
                let size = if index == 0 { 64 } else { form.size(&operands) };
                let choices: &Vec<i32> = fitting.entry((index, size)).or_insert_with(|| {
                    let all = match field.kind {
                        Kind::Register { class: Class::Vector, .. } => (0..=self.last_vector).collect(),
                        Kind::Register { .. } => (0..=32).collect(),
                        _ => numbers.clone(),
                    };
                    all.into_iter().filter(|&value| field.bits(value, size).is_some()).collect()
                });
                operands.push(field.same_as.map_or_else(|| random.pick(choices), |other| operands[usize::from(other)]));
            }
            if !self.overlaps(roles, &operands) {
                samples.push(operands);
            }
        }
        samples
    }

    /// Whether a register that must be on its own is also another operand.
    fn overlaps(&self, roles: &[&Field], operands: &[i32]) -> bool {
        let register = |index: usize| match roles[index].kind {
            Kind::Register { class: Class::Vector, .. } => Some((Class::Vector, operands[index] / self.vector_span)),
            Kind::Register { class, .. } => Some((class, operands[index])),
            _ => None,
        };
        (0..roles.len())
            .filter(|&index| matches!(roles[index].role, Role::WriteEarly | Role::Update))
            .any(|alone| (0..roles.len()).any(|other| other != alone && register(other) == register(alone)))
    }
}

const NOP: &[u8] = &[0x00, 0xbf];
const VAND: &[u8] = &[0x00, 0xef, 0x50, 0x01];

/// The assembler insists that an IT or VPT block has its instructions.
fn complete_block(text: String) -> String {
    let (mnemonic, condition) = text.split_once(' ').unwrap_or((&text, ""));
    let vector_slots =
        mnemonic.strip_prefix("vps").or(mnemonic.strip_prefix("vp")).and_then(|rest| rest.split('.').next());
    if let Some(slots) = vector_slots.filter(|slots| slots.starts_with('t')) {
        return text.clone() + &"\nvandt q0, q0, q0".repeat(slots.len());
    }
    let Some(slots) = mnemonic.strip_prefix('i').filter(|slots| slots.chars().all(|c| "te".contains(c))) else {
        return text;
    };
    let name = lanelift_arm_isa::thumb::condition_name;
    let code = (0..14).find(|&code| name(code) == condition).unwrap();
    slots.chars().fold(text.clone(), |block, slot| block + "\nnop" + name(code ^ u8::from(slot == 'e')))
}

/// Small numbers, and the patterns that the larger immediates are made of.
fn numbers() -> Vec<i32> {
    let mut numbers: Vec<i32> = (-1030..=2100).collect();
    for byte in [0x01_u32, 0x55, 0x7f, 0x81, 0xc3, 0xff, 0x3f8, 0x412, 0xc1f, 0xbe0, 0xfff, 0xabcd] {
        numbers.extend((0..32).flat_map(|by| [(byte << by) as i32, (byte << by).wrapping_neg() as i32]));
        numbers.extend([0x0001_0001, 0x0100_0100, 0x0101_0101].map(|spread| byte.wrapping_mul(spread) as i32));
    }
    numbers
}
