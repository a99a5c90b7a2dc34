//! Accesses that name one of several buffers. The buffer is looked up once for all the lanes that name it, and they
//! then take the form that an access to any buffer would.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Args, Flags, Inst, IntCC, ReduceOp, Value};

use super::memory::Access;
use super::{Body, Frame, Lanes};
use crate::analysis::Steps;
use crate::plan::assume::Proof;
use crate::prepare::kernel;

impl Frame<'_, '_> {
    fn in_element<R>(&self, inst: Inst, element: Value, build: &dyn Fn() -> R) -> R {
        let region = self.source.func[inst].region().expect("the instruction names a region");
        self.dispatch.in_element(self.b, kernel(self.source.func), region, element, build)
    }

    /// One lane's load from an element, or the element's size.
    pub(super) fn scalar_from_element(&self, inst: Inst, operand: &dyn Fn(Value) -> Value) -> Value {
        let data = &self.source.func[inst];
        self.in_element(inst, operand(data.args[data.args.len() - 1]), &|| match &self.source.addresses[inst] {
            Some(address) => {
                let (is_valid, flags) = (self.in_range(address, operand), data.flags & Flags::VOLATILE);
                self.load_or_zero(data.ty, address, operand, flags | crate::abi::PLACED, Some(is_valid), false)
            }
            None => self.dispatch.bytes(data.imm.region()),
        })
    }
}

impl Body<'_, '_> {
    pub(super) fn access_element(&self, inst: Inst) {
        let data = &self.source.func[inst];
        let (element, result) = (self.lanes(data.args[data.args.len() - 1]), self.source.func.results(inst).next());
        let lanes = match element {
            Lanes::Affine(first, Steps::NONE) => self.in_one(inst, first),
            _ if self.lane_count() == 1 => self.in_one(inst, self.to_vector(element)),
            _ => self.in_each(inst, self.to_vector(element)),
        };
        if let (Some(result), Some(lanes)) = (result, lanes) {
            self.define(result, lanes);
        }
    }

    /// The access of the lanes that are on, which all name `element`.
    fn in_one(&self, inst: Inst, element: Value) -> Option<Lanes> {
        let data = &self.source.func[inst];
        // No guard knows the element's size.
        let access = || Access { proof: Proof::None, is_steady: false, ..self.describe(inst) };
        self.frame.in_element(inst, element, &|| match data.opcode {
            ElementBytes => Some(Lanes::Affine(self.frame.dispatch.bytes(data.imm.region()), Steps::NONE)),
            ElementLoad | ElementStore => self.load_or_store(&access()),
            _ => Some(self.atomic(access())),
        })
    }

    /// Serves one element after another, each with the lanes that name it.
    fn in_each(&self, inst: Inst, elements: Value) -> Option<Lanes> {
        let (b, func, active) = (self.b, self.source.func, self.active.get());
        let result = func.results(inst).next();
        let naming = |element| b.vicmp(IntCC::Eq, elements, b.splat(self.vector_type(I32), element));
        let in_turn = || {
            let start = self.frame.zero(self.vector_type(result.map_or(I32, |result| func.ty(result))));
            let [_, gathered] = b.do_while([self.mask_for(I32, active), start], |[waiting, gathered]| {
                let element = b.masked_reduce(ReduceOp::Umax, 0, elements, waiting);
                let served = b.band(waiting, naming(element));
                self.active.set(Some(b.sresize(self.layout.mask, served)));
                let lanes = self.in_one(inst, element);
                let gathered = lanes.map_or(gathered, |lanes| b.choose(served, self.to_vector(lanes), gathered));
                let rest = b.band(waiting, b.bnot(served));
                ([rest, gathered], b.vany_true(rest))
            });
            self.active.set(active);
            result.iter().map(|_| gathered).collect::<Args>()
        };
        // Most often all lanes name the same one, and then the access needs no mask.
        let results = if active.is_none() {
            let first = b.extractlane(0, elements);
            let at_once = || self.in_one(inst, first).map(|lanes| self.to_vector(lanes)).into_iter().collect();
            b.if_else(b.vall_true(naming(first)), at_once, in_turn)
        } else {
            in_turn()
        };
        results.first().copied().map(Lanes::Vector)
    }
}
