//! Emits the work on fields that are all treated alike; see `plan::access::packed`.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::{Args, Flags, Inst, InstData, Native, Props, Rule, Value};

use super::{Body, Lanes};
use crate::plan::access::{Group, Origin, Packed};

impl Body<'_, '_> {
    /// Emits the work for vector number `part` of the window. `load` gives that vector of a group of loads.
    pub(super) fn packed_part(&self, packed: &Packed, part: u32, load: impl Fn(usize) -> Value) -> Value {
        let (b, func) = (self.b, self.source.func);
        let mut values: Vec<Lanes> = Vec::new();
        for node in &packed.0 {
            values.push(match &node.origin {
                Origin::Uniform => self.in_memory_order(&node.fields, part),
                &Origin::Window(group) => Lanes::Vector(load(group)),
                &(Origin::TurnedSum { x, y, turns } | Origin::HalfProduct { x, y, turns }) => {
                    let args = [x, y].map(|operand| self.to_vector(values[operand]));
                    Lanes::Vector(self.complex(matches!(node.origin, Origin::TurnedSum { .. }), args, turns))
                }
                Origin::Operation(operands) => {
                    let data = func.def(node.fields[0]).expect("an operation has an instruction");
                    let vector = |index: usize| self.to_vector(values[operands[index]]);
                    let operand = |(index, &(_, rule)): (usize, &(_, Rule))| match (rule, values[operands[index]]) {
                        (Rule::AnyInt | Rule::Word, Lanes::Affine(value, _) | Lanes::Mask(value)) => value,
                        _ => vector(index),
                    };
                    let args: Args = data.opcode.info().args.iter().enumerate().map(operand).collect();
                    let flags = data.flags.without(Flags::UNCHECKED);
                    b.with(flags & Flags::FLOAT, || match data.opcode {
                        Icmp => Lanes::Mask(b.vicmp(data.imm.int_cc(), args[0], args[1])),
                        Fcmp => Lanes::Mask(b.vfcmp(data.imm.float_cc(), args[0], args[1])),
                        Select => Lanes::Vector(b.choose(args[0], args[1], args[2])),
                        _ => Lanes::Vector(b.value(InstData {
                            ty: self.vector_type(data.ty),
                            args,
                            flags,
                            ..data.clone()
                        })),
                    })
                }
            });
        }
        self.to_vector(values[values.len() - 1])
    }

    fn complex(&self, is_sum: bool, [x, y]: [Value; 2], turns: u32) -> Value {
        let (b, ty) = (self.b, self.b.ty(x));
        let operations = self.frame.machine.complex_operations(ty.lane_type()).expect("the plan asked for them");
        let id = match (is_sum, turns) {
            (true, 0) => return b.with(Flags::RELAXED, || b.fadd(x, y)),
            (true, 2) => return b.with(Flags::RELAXED, || b.fsub(x, y)),
            (true, _) => operations.turned_sum,
            (false, _) => operations.half_product,
        };
        b.target_op(ty, Native { id, results: 1, imm: (90 * turns) as _ }, &[x, y])[0]
    }

    /// Uniform fields, as vector number `part` of a window would have them.
    fn in_memory_order(&self, fields: &[Value], part: u32) -> Lanes {
        if fields.iter().all(|&field| field == fields[0]) {
            return self.lanes(fields[0]);
        }
        let (b, first) = (self.b, self.vector(fields[0]));
        let field_of = |lane: u32| (part * self.lane_count() + lane) as usize % fields.len();
        Lanes::Vector(fields.iter().enumerate().skip(1).fold(first, |others, (index, &field)| {
            b.vselect(
                b.lanes(b.ty(first).as_mask(), |lane| (field_of(lane) == index).into()),
                self.vector(field),
                others,
            )
        }))
    }

    /// Whether a group of loads gives the same if it is put off until the stores, which keeps few vectors alive.
    pub(super) fn may_load_late(&self, loads: &Group, stores: &Group) -> bool {
        let func = self.source.func;
        let insts = func[self.block.get()].insts.iter().skip_while(|&&inst| inst != loads.members[0]);
        let is_harmless = |&inst: &Inst| !func[inst].opcode.has(Props::WRITES) || stores.members.contains(&inst);
        let [from, to] = [loads, stores].map(|group| {
            let (address, (start, _)) = (self.describe(group.members[0]).address, group.window());
            (address.region, &address.terms, start)
        });
        let is_apart = |pair| self.accesses.apart.contains(&pair);
        (from == to || is_apart([from.0, to.0]) || is_apart([to.0, from.0]))
            && insts.take_while(|&inst| Some(inst) != stores.members.last()).all(is_harmless)
    }
}
