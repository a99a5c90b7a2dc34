//! SSA construction: variables that may be assigned many times become values and block parameters.
//!
//! After Braun et al., "Simple and Efficient Construction of Static Single Assignment Form", but every look-up
//! that leaves its block waits until the function is complete, so no block needs sealing and nothing recurses.

use alloc::vec::Vec;
use core::convert::Infallible;

use cranelift_entity::PrimaryMap;

use crate::cfg::{self, Cfg};
use crate::limits::{self, Exceeded, Limits};
use crate::ordered::BTreeMap;
use crate::{Block, Builder, Function, Type, Value, ValueDef, Variable};

/// The variables of a function under construction. Each starts as zero.
#[derive(Default)]
pub struct Variables {
    types: PrimaryMap<Variable, Type>,
    /// Each variable's latest value in each block that touched it.
    latest: BTreeMap<(Block, Variable), Value>,
    /// Values that stand for a variable on entry to a block.
    incoming: Vec<(Block, Variable, Value)>,
}

impl Variables {
    /// Adds a variable.
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.types.push(ty)
    }

    /// A variable's type, if it was declared.
    pub fn ty(&self, variable: Variable) -> Option<Type> {
        self.types.get(variable).copied()
    }

    /// Assigns to a variable at the builder's position.
    pub fn set(&mut self, b: &Builder, variable: Variable, value: Value) {
        self.latest.insert((b.block(), variable), value);
    }

    /// Reads a variable at the builder's position.
    pub fn get(&mut self, b: &Builder, variable: Variable) -> Value {
        b.edit(|func| self.latest_in(func, b.block(), variable))
    }

    fn latest_in(&mut self, func: &mut Function, block: Block, variable: Variable) -> Value {
        *self.latest.entry((block, variable)).or_insert_with(|| {
            let value = func.make_value(self.types[variable], ValueDef::Param(block));
            self.incoming.push((block, variable, value));
            value
        })
    }

    /// Connects every read to the assignments that reach it, once each reachable block has its terminator.
    /// Unreachable blocks are dropped.
    pub fn finish(self, func: &mut Function) {
        let Ok(()) = self.connect(func, |_| Ok::<_, Infallible>(()));
    }

    /// [`Variables::finish`] for input that decides how many variables are live in how many blocks. After an error
    /// the function is of no use.
    pub fn finish_within(self, func: &mut Function, limits: &Limits) -> Result<(), Exceeded> {
        self.connect(func, |names| limits::check_growth(limits, names))
    }

    fn connect<E>(mut self, func: &mut Function, check: impl Fn(usize) -> Result<(), E>) -> Result<(), E> {
        let mut names = 0;
        let cfg = Cfg::new(func);
        func.layout.retain(|&block| cfg.is_reachable(block));
        while let Some((block, variable, value)) = self.incoming.pop() {
            names += cfg.preds(block).len();
            check(names)?;
            match *cfg.preds(block) {
                [] if !cfg.is_reachable(block) => {}
                [] => {
                    let body = core::mem::take(&mut func[block].insts);
                    let zero = Builder::new(func, block).bits(self.types[variable], 0);
                    func[block].insts.extend(body);
                    func.alias(value, zero);
                }
                [only] => {
                    let before = self.latest_in(func, only.block, variable);
                    func.alias(value, before);
                }
                _ => {
                    func[block].params.push(value);
                    for pred in cfg.preds(block) {
                        let before = self.latest_in(func, pred.block, variable);
                        pred.edge_mut(func).args.push(before);
                    }
                }
            }
        }
        func.resolve_aliases();
        cfg::remove_redundant_params(func, &cfg);
        Ok(())
    }
}
