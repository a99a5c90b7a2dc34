//! What a builder holds, and the checks that keep misuse from the compiler's own builder, which trusts its caller.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::panic::Location;
use core::sync::atomic::{AtomicUsize, Ordering};

use lanelift_ir::entity::{EntityRef, SecondaryMap};
use lanelift_ir::{self as ir, Args, Edge, Inst, InstData, Opcode, Props, Variables};

use super::{Block, Builder, Function, Handle, Value};
use crate::passes::Vectorizer;
use crate::{Error, ErrorKind, Interface, Place};

/// A result, or what was wrong with a call.
pub type Checked<T> = Result<T, String>;

/// A call of the builder in the embedder's source.
type Site = &'static Location<'static>;

pub struct State {
    id: usize,
    pub func: ir::Function,
    pub block: ir::Block,
    pub line: u32,
    pub variables: Variables,
    /// Present for a kernel.
    pub interface: Option<Interface>,
    vectorizer: Vectorizer,
    /// The type of each array's elements.
    pub elements: SecondaryMap<ir::Region, Option<ir::Type>>,
    /// What `with_flags` has set.
    pub flags: ir::Flags,
    /// The call in progress, and those that made each block and instruction.
    site: Site,
    pub block_sites: SecondaryMap<ir::Block, Site>,
    inst_sites: SecondaryMap<Inst, Option<Site>>,
    misuse: Option<Error>,
}

fn misuse_at(site: Site, fault: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("{site}: {fault}")).at(Place::Call(site))
}

impl Builder {
    #[track_caller]
    pub(super) fn new(func: ir::Function, interface: Option<Interface>, vectorizer: Vectorizer) -> Builder {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(1);
        let (id, block) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), func.entry());
        let is_named = !func.name.is_empty() && !func.name.contains('\0');
        let site = Location::caller();
        Builder(RefCell::new(State {
            id,
            func,
            block,
            line: 0,
            variables: Variables::default(),
            interface,
            vectorizer,
            elements: SecondaryMap::new(),
            flags: ir::Flags::NONE,
            site,
            // The entry block is made here.
            block_sites: SecondaryMap::with_default(site),
            inst_sites: SecondaryMap::new(),
            misuse: (!is_named).then(|| misuse_at(site, "a function needs a name, without a null character")),
        }))
    }

    /// Takes a step unless one has failed. `what` names it in the error.
    #[track_caller]
    pub(super) fn attempt<T: Default>(&self, what: &str, step: impl FnOnce(&mut State) -> Checked<T>) -> T {
        let state = &mut *self.0.borrow_mut();
        if state.misuse.is_some() {
            return T::default();
        }
        state.site = Location::caller();
        // A step may round a float constant, which must not depend on the caller's rounding mode.
        lanelift_jit::floats::with_defaults(|| step(state)).unwrap_or_else(|fault| {
            state.record_misuse(what, &fault);
            T::default()
        })
    }

    /// Checks the function, or reports the first misuse of the builder. Blocks that nothing reaches are dropped.
    pub fn finish(self) -> Result<Function, Error> {
        let mut state = self.0.into_inner();
        state.misuse.take().map_or(Ok(()), Err)?;
        let cfg = ir::cfg::Cfg::new(&state.func);
        if let Some(open) = cfg.order.iter().find(|&&block| !state.has_ended(block)) {
            let name = &state.func.name;
            let fault = format!("%{name}, {open}: the block does not end in a jump, branch, return or trap");
            return Err(misuse_at(state.block_sites[*open], &fault));
        }
        let State { mut func, variables, interface, vectorizer, block_sites, inst_sites, .. } = state;
        variables.finish(&mut func);
        ir::verify(&func).map_err(|error| {
            let start = block_sites[func.entry()];
            let site = match error.place {
                ir::Place::Function => start,
                ir::Place::Block(block) => block_sites[block],
                ir::Place::Inst(inst) => inst_sites[inst].unwrap_or(start),
            };
            misuse_at(site, &error.describe(&func))
        })?;
        Ok(Function { func, interface, vectorizer })
    }
}

impl State {
    fn record_misuse(&mut self, what: &str, fault: &str) {
        self.misuse = Some(misuse_at(self.site, &format!("%{}, {}, `{what}`: {fault}", self.func.name, self.block)));
    }

    pub fn handle(&self, entity: impl EntityRef) -> Handle {
        Handle { owner: self.id, index: entity.index() as u32 }
    }

    pub fn own<T: EntityRef>(&self, handle: Handle) -> Checked<T> {
        (handle.owner == self.id)
            .then(|| T::new(handle.index as usize))
            .ok_or_else(|| "it was given something that another builder made".into())
    }

    pub fn values(&self, values: &[Value]) -> Checked<Args> {
        values.iter().map(|value| self.own(value.0)).collect()
    }

    pub fn results(&self, inst: Inst) -> Vec<Value> {
        self.func.results(inst).map(|result| Value(self.handle(result))).collect()
    }

    fn has_ended(&self, block: ir::Block) -> bool {
        self.func[block].insts.last().is_some_and(|&last| self.func[last].opcode.has(Props::TERMINATOR))
    }

    /// The compiler's builder, at the end of the current block.
    pub fn end(&mut self) -> Checked<ir::Builder<'_>> {
        if self.has_ended(self.block) {
            return Err("the block has ended\n  help: go on in another with `switch_to`".into());
        }
        let b = ir::Builder::new(&mut self.func, self.block);
        b.set_loc(lanelift_ir::position::of_line(self.line));
        Ok(b)
    }

    pub fn append(&mut self, mut data: InstData) -> Checked<Inst> {
        data.flags = data.flags | self.flags & data.opcode.allowed_flags();
        ir::verify_inst(&self.func, &data)?;
        let inst = self.end()?.push(data);
        self.inst_sites[inst] = Some(self.site);
        Ok(inst)
    }

    /// Appends an instruction that has one result.
    pub fn value(&mut self, data: InstData) -> Checked<Handle> {
        let inst = self.append(data)?;
        match self.results(inst)[..] {
            [only] => Ok(only.0),
            ref results => Err(format!("it has {} results, not one\n  help: use `inst`", results.len())),
        }
    }

    /// Ends the block with a branch on `test`, if `opcode` takes one.
    pub fn branch(&mut self, opcode: Opcode, test: &[Value], edges: &[(Block, &[Value])]) -> Checked<()> {
        let test = self.values(test)?;
        let ty = opcode.info().class.only().unwrap_or_else(|| self.func.ty(test[0]));
        let edges = edges.iter().map(|&(block, args)| self.edge(block, args)).collect::<Checked<_>>()?;
        self.append(InstData::new(opcode, ty, &test))?;
        self.func[self.block].edges = edges;
        Ok(())
    }

    fn edge(&self, block: Block, args: &[Value]) -> Checked<Edge> {
        let edge = Edge { block: self.own(block.0)?, args: self.values(args)? };
        let types = |values: &[ir::Value]| values.iter().map(|&value| self.func.ty(value)).collect::<Vec<_>>();
        let (given, wanted) = (types(&edge.args), types(&self.func[edge.block].params));
        if edge.block == self.func.entry() {
            return Err("no branch may enter the entry block; loop to a block after it".into());
        }
        if given != wanted {
            return Err(format!("the arguments of {} are {given:?}; expected {wanted:?}", edge.block));
        }
        Ok(edge)
    }
}
