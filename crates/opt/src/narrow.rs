//! Delays the widening of vectors. Shaders do byte arithmetic in 32 bits, which takes four times the registers.
//!
//! An operation whose operands all come from narrow lanes is done in the narrowest lanes that hold either its result
//! (by range) or the part of it that is used (by demanded bits). Nothing that starts wide is narrowed, so no
//! conversion is added where there was none.

use alloc::vec;
use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::EntityRef;
use lanelift_ir::target::Widening;
use lanelift_ir::{Args, Block, Builder, Controls, Function, Inst, InstData, Props, Rule, Switch, Value, ValueDef};

use crate::facts::Facts;
use crate::loops::before_terminator;

/// Vector arithmetic in narrower lanes.
pub const NARROW: Switch = Switch::new("narrow");

struct Narrower {
    facts: Facts,
    /// How many low bits of each value are used.
    demanded: Vec<u8>,
    /// The lane width in which each value is computed. It is 0 for a splat or a constant, which suit any width.
    widths: Vec<u8>,
}

/// Narrows vector operations, and returns whether the function may have changed. Leaves pairs of conversions for
/// `simplify` to cancel.
pub fn run(func: &mut Function, widening: Widening, controls: &Controls) -> bool {
    let widens = |inst: Inst| {
        func[inst].ty.is_vector()
            && matches!(func[inst].opcode, Uextend | Sextend | Uload | Sload)
            && func[inst].ty.is_int()
    };
    if !controls.enabled(NARROW) || !func.layout_insts().any(widens) {
        return false;
    }
    if widening == Widening::WhileLoading {
        extend_gathers(func, controls);
    }
    let cfg = &Cfg::new(func);
    let order = &cfg.order;
    let insts: Vec<Inst> = order.iter().flat_map(|&block| func[block].insts.iter().copied()).collect();
    let mut narrower = Narrower {
        facts: Facts::of(func, order),
        demanded: demanded_bits(func, &insts),
        widths: vec![64; func.value_count()],
    };
    for &block in order {
        (0..func[block].params.len()).for_each(|at| narrower.choose_joined_width(func, cfg, block, at));
        func[block].insts.iter().for_each(|&inst| narrower.choose_width(func, inst));
    }
    narrower.keep_widening_products(func, &insts);
    if widening == Widening::WhileLoading {
        narrower.match_users(func, cfg);
    }
    let mut changed = widening == Widening::WhileLoading;
    for &block in order {
        for inst in take(&mut func[block].insts) {
            if let Some(bits) = narrower.narrowed_width(func, inst)
                && controls.spend()
            {
                narrower.rewrite(&Builder::new(func, block), inst, bits);
                changed = true;
            }
            func[block].insts.push(inst);
        }
    }
    for &block in order {
        for at in 0..func[block].params.len() {
            let param = func[block].params[at];
            if u32::from(narrower.widths[param.index()]) < func.ty(param).lane_bits() && controls.spend() {
                narrower.rewrite_join(func, cfg, block, at);
                changed = true;
            }
        }
    }
    func.resolve_aliases();
    changed
}

/// Makes each gather of narrow lanes an extending one. Its offsets have 32-bit lanes anyway, so that costs nothing.
fn extend_gathers(func: &mut Function, controls: &Controls) {
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        for inst in take(&mut func[block].insts) {
            let data = func[inst].clone();
            if data.opcode == Gather && data.ty.is_int() && data.ty.lane_bits() < 32 && controls.spend() {
                let (b, words) = (Builder::new(func, block), lanelift_ir::types::I32.with_lanes(data.ty.lanes()));
                let from = lanelift_ir::Narrow { bits: data.ty.lane_bits() as u8, offset: data.imm.displacement() };
                let mask = b.sresize(words.as_mask(), data.args[2]);
                let wide = b.with(data.flags, || b.ugather(words, from, data.args[0], data.args[1], mask));
                func[inst] = InstData::new(Ireduce, data.ty, &[wide]);
            }
            func[block].insts.push(inst);
        }
    }
}

fn shift_amount(func: &Function, data: &InstData) -> Option<u32> {
    func.constant(data.args[1]).map(|amount| amount as u32 % data.ty.lane_bits())
}

/// How many low bits of each value are used. One backward sweep is enough, since block arguments count as fully used.
fn demanded_bits(func: &Function, insts: &[Inst]) -> Vec<u8> {
    let mut demanded = vec![0; func.value_count()];
    for edge in func.layout.iter().flat_map(|&block| &func[block].edges) {
        edge.args.iter().for_each(|arg| demanded[arg.index()] = 64);
    }
    for &inst in insts.iter().rev() {
        let data = &func[inst];
        let of_result = func.results(inst).next().map_or(64, |result| u32::from(demanded[result.index()]));
        let of_operands = match data.opcode {
            Band => of_result.min(func.constant(data.args[1]).map_or(64, |mask| 64 - mask.leading_zeros())),
            Iadd | Isub | Imul | Ineg | Bor | Bxor | Bnot | Vselect | Ishl => of_result,
            Ushr | Sshr => shift_amount(func, data).map_or(64, |amount| of_result + amount),
            Ireduce => of_result.min(data.ty.lane_bits()),
            Istore | MaskedIstore => data.memory_type().lane_bits(),
            _ => 64,
        };
        for &arg in &data.args {
            let bits = if func.ty(arg).is_vector() { of_operands.min(64) as u8 } else { 64 };
            demanded[arg.index()] = demanded[arg.index()].max(bits);
        }
    }
    demanded
}

/// The operands of the controlling type.
fn data_operands(data: &InstData) -> impl Iterator<Item = Value> {
    data.args.iter().zip(data.opcode.info().args).filter(|(_, (_, rule))| *rule == Rule::T).map(|(&arg, _)| arg)
}

impl Narrower {
    fn choose_width(&mut self, func: &Function, inst: Inst) {
        let data = &func[inst];
        if !data.ty.is_vector() || !data.ty.is_int() {
            return;
        }
        let Some(result) = func.results(inst).next() else { return };
        let is_wide = |value: Value| u32::from(self.widths[value.index()]) >= data.ty.lane_bits();
        let widest_operand = data_operands(data).map(|arg| u32::from(self.widths[arg.index()])).max();
        self.widths[result.index()] = match data.opcode {
            Splat | Vconst => 0,
            // A field of a wide value is best masked where it is.
            Uextend | Sextend if func.args_of(data.args[0], Ireduce).is_some_and(|wide| is_wide(wide[0])) => 64,
            Uextend | Sextend => func.ty(data.args[0]).lane_bits(),
            Uload | Sload => data.memory_type().lane_bits(),
            _ => {
                let mut widths = [8, 16, 32]
                    .into_iter()
                    .filter(|&bits| widest_operand.is_some_and(|least| least > 0 && bits >= least));
                widths.find(|&bits| self.works_in(func, data, result, bits)).unwrap_or(64).min(data.ty.lane_bits())
            }
        } as u8;
    }

    /// A value that branches choose is as narrow as the widest that they bring, if that holds them all.
    fn choose_joined_width(&mut self, func: &Function, cfg: &Cfg, block: Block, at: usize) {
        let (param, args) = (func[block].params[at], cfg.preds(block).iter().map(|pred| pred.edge(func).args[at]));
        let (fact, widest) = (self.facts.get(func, param), args.map(|arg| self.widths[arg.index()]).max());
        if let Some(bits @ 1..64) = widest.filter(|_| func.ty(param).is_vector() && func.ty(param).is_int())
            && (fact.fits_signed(bits.into()) || fact.fits_unsigned(bits.into()))
        {
            self.widths[param.index()] = bits;
        }
    }

    fn rewrite_join(&self, func: &mut Function, cfg: &Cfg, block: Block, at: usize) {
        let wide = func[block].params[at];
        let ty = func.ty(wide).with_lane_bits(self.widths[wide.index()].into()).expect("integers have every width");
        for pred in cfg.preds(block) {
            let arg = pred.edge(func).args[at];
            pred.edge_mut(func).args[at] = before_terminator(func, pred.block, |b| b.ireduce(ty, arg));
        }
        let opcode = if self.facts.get(func, wide).min >= 0 { Uextend } else { Sextend };
        let narrow = func.make_value(ty, ValueDef::Param(block));
        func[block].params[at] = narrow;
        let extension = func.make_inst(InstData::new(opcode, func.ty(wide), &[narrow]), 0);
        func[block].insts.insert(0, extension);
        func.alias(wide, func.result(extension));
    }

    fn works_in(&self, func: &Function, data: &InstData, result: Value, bits: u32) -> bool {
        let fact = |value| self.facts.get(func, value);
        let all_signed = || data_operands(data).all(|arg| fact(arg).fits_signed(bits));
        let all_unsigned = || data_operands(data).all(|arg| fact(arg).fits_unsigned(bits));
        let demanded = u32::from(self.demanded[result.index()]);
        let holds_result = demanded <= bits || fact(result).fits_signed(bits) || fact(result).fits_unsigned(bits);
        let amount = || shift_amount(func, data).filter(|&amount| amount < bits);
        match data.opcode {
            Iadd | Isub | Imul | Ineg | Band | Bor | Bxor | Bnot | Vselect => holds_result,
            Ishl => holds_result && amount().is_some(),
            // Any longer shift of a narrow number gives its sign too.
            Sshr if all_signed() => shift_amount(func, data).is_some(),
            Ushr | Sshr => amount().is_some_and(|amount| {
                demanded + amount <= bits || all_unsigned() || data.opcode == Sshr && all_signed()
            }),
            Umin | Umax | Smin | Smax | Vicmp => all_signed() || all_unsigned(),
            SshrRound => amount().is_some() && fact(data.args[0]).fits_signed(bits),
            // A fraction whose low bits are zero is the same fraction in a narrower lane.
            SqmulRoundSat => {
                let spare = data.ty.lane_bits() - bits.min(data.ty.lane_bits());
                let is_short = |fraction: u64| fraction.trailing_zeros() >= spare && fraction != data.ty.sign_bit();
                bits >= 16 && func.constant(data.args[1]).is_some_and(is_short) && fact(data.args[0]).fits_signed(bits)
            }
            Iabs => all_signed(),
            _ => false,
        }
    }

    /// Every vector unit multiplies and widens in one step, so a product that only wide operations use stays wide.
    fn keep_widening_products(&mut self, func: &Function, insts: &[Inst]) {
        let mut narrowest_user = vec![64; func.value_count()];
        for &inst in insts.iter().rev() {
            let data = &func[inst];
            let Some(result) = func.results(inst).next() else { continue };
            if data.opcode == Imul && u32::from(narrowest_user[result.index()]) >= data.ty.lane_bits() {
                self.widths[result.index()] = 64;
            }
            let width =
                if data.opcode.has(Props::LANEWISE) && !data.ty.is_int() { 16 } else { self.widths[result.index()] };
            data.args.iter().for_each(|arg| narrowest_user[arg.index()] = narrowest_user[arg.index()].min(width));
        }
    }

    /// Makes each operation as wide as its widest user, so that only loads extend.
    fn match_users(&mut self, func: &Function, cfg: &Cfg) {
        let mut widest_user = vec![0; func.value_count()];
        for edge in func.layout.iter().flat_map(|&block| &func[block].edges) {
            let wide = func[edge.block].params.iter().zip(&edge.args).filter(|it| self.widths[it.0.index()] == 64);
            wide.for_each(|(_, arg)| widest_user[arg.index()] = 64);
        }
        for &block in cfg.order.iter().rev() {
            self.match_users_in(func, block, &mut widest_user);
            for (at, param) in func[block].params.iter().enumerate() {
                let width = &mut self.widths[param.index()];
                *width = widest_user[param.index()].max(*width);
                for arg in cfg.preds(block).iter().map(|pred| pred.edge(func).args[at]) {
                    widest_user[arg.index()] = widest_user[arg.index()].max(*width);
                }
            }
        }
    }

    fn match_users_in(&mut self, func: &Function, block: Block, widest_user: &mut [u8]) {
        for &inst in func[block].insts.iter().rev() {
            let data = &func[inst];
            let width = match (data.opcode, func.results(inst).next()) {
                (Ireduce | Istore | MaskedIstore, _) => 0,
                (Uextend | Sextend | Uload | Sload | Splat | Vconst, _) | (_, None) => 64,
                (_, Some(result)) => {
                    let width = &mut self.widths[result.index()];
                    *width = widest_user[result.index()].max(*width);
                    *width
                }
            };
            data.args.iter().for_each(|arg| widest_user[arg.index()] = widest_user[arg.index()].max(width));
        }
    }

    fn narrowed_width(&self, func: &Function, inst: Inst) -> Option<u32> {
        let bits = u32::from(self.widths[func.results(inst).next()?.index()]);
        let data = &func[inst];
        (bits > 0 && bits < data.ty.lane_bits() && !matches!(data.opcode, Uextend | Sextend)).then_some(bits)
    }

    /// Builds the narrow operation, and turns `inst` into its extension.
    fn rewrite(&self, b: &Builder, inst: Inst, bits: u32) {
        let (mut data, result) = (b.read(|func| func[inst].clone()), b.result(inst));
        b.set_loc(b.read(|func| func.loc(inst)));
        let ty = data.ty.with_lane_bits(bits).expect("integers have every width");
        let fact = |value| b.read(|func| self.facts.get(func, value));
        let all_signed = data_operands(&data).all(|arg| fact(arg).fits_signed(bits));
        match data.opcode {
            // Operands that fit only as unsigned numbers are not negative.
            Smin if !all_signed => data.opcode = Umin,
            Smax if !all_signed => data.opcode = Umax,
            Sshr if !all_signed => data.opcode = Ushr,
            Vicmp if !all_signed => data.imm = lanelift_ir::Imm::IntCC(data.imm.int_cc().unsigned()),
            _ => {}
        }
        if matches!(data.opcode, Ishl | Ushr | Sshr) {
            data.args[1] = b.bits(
                lanelift_ir::types::I32,
                b.read(|func| shift_amount(func, &data)).unwrap_or(0).min(bits - 1).into(),
            );
        }
        if data.opcode == SqmulRoundSat {
            let fraction = b.constant(data.args[1]).expect("only a constant fraction is narrowed");
            data.args[1] = b.bits(data.ty, fraction >> (data.ty.lane_bits() - bits));
        } else if data.opcode == SshrRound {
            data.args[1] = b.bits(data.ty, b.read(|func| shift_amount(func, &data)).unwrap_or(0).into());
        }
        let shrink = |&arg: &Value| match b.ty(arg) {
            mask if mask.is_mask() => b.ireduce(ty.as_mask(), arg),
            wide if wide.is_vector() => b.ireduce(ty, arg),
            _ => arg,
        };
        let is_unsigned = match data.opcode {
            Uload | Iabs => true,
            Sload | Vicmp | SshrRound | SqmulRoundSat => false,
            // The result fits as its operands do, even where its own range is not known.
            Umin | Umax | Smin | Smax | Sshr if all_signed => fact(result).min >= 0,
            _ => !fact(result).fits_signed(bits) || fact(result).min >= 0,
        };
        let args: Args = data.args.iter().map(shrink).collect();
        let narrow = b.value(match data.opcode {
            Uload | Sload => {
                InstData { opcode: Load, ty, imm: lanelift_ir::Imm::Offset(data.imm.displacement()), ..data }
            }
            _ => InstData { ty, args, ..data },
        });
        let extension = InstData::new(if is_unsigned { Uextend } else { Sextend }, b.ty(result), &[narrow]);
        b.edit(|func| func[inst] = extension);
    }
}
