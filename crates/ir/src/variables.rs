//! SSA construction: variables that may be assigned many times become values and block parameters.
//!
//! After Braun et al., "Simple and Efficient Construction of Static Single Assignment Form", but every look-up
//! that leaves its block waits until the function is complete, so no block needs sealing and nothing recurses.

use alloc::vec::Vec;
use core::convert::Infallible;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::cfg::{self, Cfg};
use crate::limits::{self, Exceeded, Limits};
use crate::ordered::BTreeMap;
use crate::{Block, Builder, Function, Type, Value, ValueDef, Variable};

/// The variables of a function under construction. Each starts as zero.
#[derive(Default)]
pub struct Variables {
    variables: PrimaryMap<Variable, VariableData>,
}

struct VariableData {
    ty: Type,
    /// Its latest value in each block that touched it.
    latest: BTreeMap<Block, Value>,
    /// Values that stand for it on entry to a block.
    incoming: Vec<(Block, Value)>,
}

impl Variables {
    /// Adds a variable.
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.variables.push(VariableData { ty, latest: BTreeMap::new(), incoming: Vec::new() })
    }

    /// A variable's type, if it was declared.
    pub fn ty(&self, variable: Variable) -> Option<Type> {
        self.variables.get(variable).map(|data| data.ty)
    }

    /// Assigns to a variable at the builder's position.
    pub fn set(&mut self, b: &Builder, variable: Variable, value: Value) {
        self.variables[variable].latest.insert(b.block(), value);
    }

    /// Reads a variable at the builder's position.
    pub fn get(&mut self, b: &Builder, variable: Variable) -> Value {
        let (VariableData { ty, latest, incoming }, block) = (&mut self.variables[variable], b.block());
        let unknown = || incoming.push_mut((block, b.edit(|func| func.make_value(*ty, ValueDef::Param(block))))).1;
        *latest.entry(block).or_insert_with(unknown)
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

    fn connect<E>(self, func: &mut Function, check: impl Fn(usize) -> Result<(), E>) -> Result<(), E> {
        let mut names = 0;
        let cfg = Cfg::new(func);
        func.layout.retain(|&block| cfg.is_reachable(block));
        // One variable at a time, so that a table by block does for its values.
        let (mut latest, mut touched) = (SecondaryMap::<Block, Option<Value>>::new(), Vec::new());
        for (_, VariableData { ty, latest: known, mut incoming }) in self.variables {
            touched.drain(..).for_each(|block| latest[block] = None);
            for (&block, &value) in known.iter().filter(|_| !incoming.is_empty()) {
                latest[block] = Some(value);
                touched.push(block);
            }
            while let Some((block, value)) = incoming.pop() {
                let mut at_end_of = |func: &mut Function, mut block: Block| {
                    let first = touched.len();
                    let value = loop {
                        if let Some(value) = latest[block] {
                            break value;
                        }
                        touched.push(block);
                        match *cfg.preds(block) {
                            [only] => block = only.block,
                            _ => break incoming.push_mut((block, func.make_value(ty, ValueDef::Param(block)))).1,
                        }
                    };
                    touched[first..].iter().for_each(|&block| latest[block] = Some(value));
                    names += 1.max(touched.len() - first);
                    check(names).map(|()| value)
                };
                match *cfg.preds(block) {
                    [] if !cfg.is_reachable(block) => {}
                    [] => {
                        let body = core::mem::take(&mut func[block].insts);
                        let zero = Builder::new(func, block).bits(ty, 0);
                        func[block].insts.extend(body);
                        func.alias(value, zero);
                    }
                    [only] => {
                        let before = at_end_of(func, only.block)?;
                        func.alias(value, before);
                    }
                    _ => {
                        func[block].params.push(value);
                        for pred in cfg.preds(block) {
                            let before = at_end_of(func, pred.block)?;
                            pred.edge_mut(func).args.push(before);
                        }
                    }
                }
            }
        }
        func.resolve_aliases();
        cfg::remove_redundant_params(func, &cfg);
        Ok(())
    }
}
