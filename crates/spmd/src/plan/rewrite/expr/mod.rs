//! Expressions that stand apart from any block. Each is kept once and in a normal form, so equal ones have one name.

mod compare;
mod digits;
mod range;
mod sum;
mod walk;

use alloc::vec::Vec;
use core::hash::BuildHasher;

use hashbrown::HashTable;
use lanelift_ir::Opcode::*;
use lanelift_ir::target::Operation;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Builtin as Id, Flags, Imm, InstData, Kernel, Opcode, Props, Region, RegionData, Type, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub use compare::Literal;
pub use digits::gcd;
pub use range::Range;
pub use sum::Sum;
pub use walk::{Evaluator, Mapping, Numbers};

/// Each kind of id, along x, y and z.
pub const LOCAL: [Id; 3] = [Id::LocalX, Id::LocalY, Id::LocalZ];
pub const GLOBAL: [Id; 3] = [Id::GlobalX, Id::GlobalY, Id::GlobalZ];
const GROUP: [Id; 3] = [Id::GroupX, Id::GroupY, Id::GroupZ];

/// The rules call each other on operands. They leave deeper expressions alone, which bounds their time and stack.
const MAX_DEPTH: u32 = 20;

/// An expression's name. Its operands have lesser ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Sum(Sum),
    /// A pure instruction, or a load of what never changes. A `select` computes only the side that it takes.
    Op(Op),
    /// A value of the function that is not looked into.
    Value(Value),
    /// A number that a rewrite has made up.
    Variable(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub opcode: Opcode,
    pub ty: Type,
    pub flags: Flags,
    pub imm: Imm,
    pub args: SmallVec<[Expr; 3]>,
}

/// What an expression depends on, besides what is the same for a whole dispatch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Inputs {
    /// A local or a global id.
    pub invocation: bool,
    pub group: bool,
    /// A [`Node::Value`] or a [`Node::Variable`].
    pub opaque: bool,
    /// A load from anything but the push constants.
    pub memory: bool,
}

pub struct Info {
    pub node: Node,
    pub ty: Type,
    pub range: Range,
    pub inputs: Inputs,
    /// The source position at which it was first met.
    pub loc: u32,
    depth: u32,
}

/// The ids along one axis. Where the size is 1, the local id is 0 and the other two are the global one.
#[derive(Clone, Copy, Default)]
pub struct Axis {
    pub size: u32,
    pub local: Expr,
    pub global: Expr,
    pub group: Expr,
}

pub struct Graph {
    infos: Vec<Info>,
    names: HashTable<Expr>,
    push: Vec<Region>,
    pub axes: [Axis; 3],
    /// The source position of further expressions.
    pub loc: u32,
    /// Set by each rule that leaves less to compute, or less that depends on the workgroup.
    pub gained: bool,
}

impl core::ops::Index<Expr> for Graph {
    type Output = Info;
    fn index(&self, expr: Expr) -> &Info {
        &self.infos[expr.0 as usize]
    }
}

impl Graph {
    /// No global id is greater than `greatest_ids` says for its axis.
    pub fn new(kernel: &Kernel, greatest_ids: [u32; 3]) -> Graph {
        let is_push = |region: &Region| matches!(kernel.regions[*region], RegionData::Push { .. });
        let push = kernel.regions.keys().filter(is_push).collect();
        let mut graph =
            Graph { infos: Vec::new(), names: HashTable::new(), push, axes: Default::default(), loc: 0, gained: false };
        let zero = graph.number(0);
        for (at, size) in kernel.workgroup_size.into_iter().enumerate() {
            let mut id = |id, high: u32, is_group: bool| {
                let op = Op { imm: Imm::Builtin(id), ..Op::new(Builtin, I8, &[]) };
                let inputs = Inputs { invocation: !is_group, group: is_group, ..Inputs::default() };
                graph.leaf(Node::Op(op), I32, Range::up_to(high.into()), inputs)
            };
            let greatest = greatest_ids[at];
            let global = id(GLOBAL[at], greatest, size == 1);
            // Unless it is limited, a global id may have wrapped.
            let last_group = if greatest == u32::MAX { greatest } else { greatest / size };
            graph.axes[at] = match size {
                1 => Axis { size, local: zero, global, group: global },
                _ => {
                    Axis { size, local: id(LOCAL[at], size - 1, false), global, group: id(GROUP[at], last_group, true) }
                }
            };
        }
        graph
    }

    pub fn leaf(&mut self, node: Node, ty: Type, range: Range, inputs: Inputs) -> Expr {
        let expr = Expr(self.infos.len() as u32);
        self.infos.push(Info { node, ty, range, inputs, loc: self.loc, depth: 0 });
        let hash = |expr: &Expr| FxBuildHasher.hash_one(&self.infos[expr.0 as usize].node);
        self.names.insert_unique(hash(&expr), expr, hash);
        expr
    }

    pub fn variable(&mut self, ty: Type, range: Range) -> Expr {
        let inputs = Inputs { opaque: true, ..Inputs::default() };
        self.leaf(Node::Variable(self.infos.len() as u32), ty, range, inputs)
    }

    /// Names a sum or an operation just as it is.
    fn intern(&mut self, node: Node, ty: Type) -> Expr {
        if let Some(&known) = self.names.find(FxBuildHasher.hash_one(&node), |&known| self[known].node == node) {
            return known;
        }
        let is_field = matches!(&node, Node::Op(op) if op.imm == Imm::Builtin(crate::prepare::FIELD));
        let (mut inputs, mut depth) = (Inputs { opaque: is_field, ..Inputs::default() }, 0);
        for operand in node.operands() {
            let info = &self[operand];
            inputs.invocation |= info.inputs.invocation;
            inputs.group |= info.inputs.group;
            inputs.opaque |= info.inputs.opaque;
            inputs.memory |= info.inputs.memory;
            depth = depth.max(info.depth + 1);
        }
        if let Node::Op(Op { imm: Imm::Access(access), .. }) = node {
            inputs.memory |= !self.push.contains(&access.region);
        }
        let range = self.range_of(&node, ty);
        let expr = self.leaf(node, ty, range, inputs);
        self.infos[expr.0 as usize].depth = depth;
        expr
    }

    pub fn number(&mut self, constant: u32) -> Expr {
        self.intern(Node::Sum(Sum::number(constant)), I32)
    }

    pub fn bits(&mut self, ty: Type, bits: u64) -> Expr {
        if ty == I32 {
            return self.number(bits as u32);
        }
        let InstData { opcode, imm, .. } = InstData::scalar_constant(ty, bits);
        self.intern(Node::Op(Op { imm, ..Op::new(opcode, ty, &[]) }), ty)
    }

    pub fn constant(&self, expr: Expr) -> Option<u64> {
        match &self[expr].node {
            Node::Sum(sum) if sum.terms.is_empty() => Some(sum.constant.into()),
            Node::Op(Op { imm: Imm::Bits(bits), .. }) => Some(*bits),
            _ => None,
        }
    }

    pub fn op_of(&self, expr: Expr) -> Option<&Op> {
        if let Node::Op(op) = &self[expr].node { Some(op) } else { None }
    }

    /// The two operands of `expr`, if it has `opcode`.
    pub fn operands_of(&self, expr: Expr, opcode: Opcode) -> Option<[Expr; 2]> {
        self.op_of(expr).filter(|op| op.opcode == opcode)?.args[..].try_into().ok()
    }

    /// Whether it is the same all through a dispatch.
    pub fn is_fixed(&self, expr: Expr) -> bool {
        self[expr].inputs == Inputs::default()
    }

    fn is_shallow(&self, expr: Expr) -> bool {
        self[expr].depth <= MAX_DEPTH
    }

    /// An operation whose first operand gives its type.
    pub fn binary(&mut self, opcode: Opcode, x: Expr, y: Expr) -> Expr {
        let flags = if opcode.is_division() { Flags::NOTRAP } else { Flags::NONE };
        self.apply(Op { flags, ..Op::new(opcode, self[x].ty, &[x, y]) }, self[x].ty)
    }

    /// The normal form of an operation whose result has type `ty`.
    pub fn apply(&mut self, mut op: Op, ty: Type) -> Expr {
        let constants: Option<SmallVec<[u64; 3]>> = op.args.iter().map(|&arg| self.constant(arg)).collect();
        if let Some(bits) = constants.and_then(|args| self.compute(&op, &args)) {
            return self.bits(ty, bits);
        }
        if op.opcode.has(Props::COMMUTES) {
            op.args[..2].sort_unstable_by_key(|&arg| (self.constant(arg).is_some(), arg));
        }
        let normal = match (op.opcode, op.imm) {
            (_, Imm::Bits(bits)) => Some(self.bits(ty, bits)),
            (_, Imm::Builtin(id)) => self.id(id),
            (Icmp, Imm::IntCC(cond)) => Some(self.compare(cond, op.args[0], op.args[1])),
            (Select, _) => Some(self.select(op.args[0], op.args[1], op.args[2])),
            _ if ty == I8 => self.connective(&op),
            _ if ty == I32 && op.args.iter().all(|&arg| self.is_shallow(arg)) => self.arithmetic(&op),
            _ => None,
        };
        normal.unwrap_or_else(|| self.intern(Node::Op(op), ty))
    }

    fn id(&mut self, id: Id) -> Option<Expr> {
        let [x, y, z] = self.axes;
        if id == Id::LocalIndex {
            return Some(self.linear(&[(x.local, 1), (y.local, x.size), (z.local, x.size.wrapping_mul(y.size))], 0));
        }
        let along = |ids: [Id; 3]| Some(self.axes[ids.iter().position(|&own| own == id)?]);
        let (local, group) = (along(LOCAL), along(GROUP));
        let expr = local.map(|axis| axis.local).or(group.map(|axis| axis.group));
        self.gained |= local.or(group).is_some_and(|axis| axis.size == 1);
        expr.or(along(GLOBAL).map(|axis| axis.global))
    }

    fn compute(&self, op: &Op, args: &[u64]) -> Option<u64> {
        if !op.opcode.has(Props::LANEWISE) || op.opcode.has(Props::APPROXIMATE) {
            return None;
        }
        let other = if op.opcode.controlling_arg().is_none() { self[op.args[0]].ty } else { op.ty };
        let Op { opcode, ty, flags, imm, .. } = *op;
        lanelift_interp::lane(&Operation { opcode, ty, other, flags, imm }, args).ok()
    }
}

impl Op {
    pub fn new(opcode: Opcode, ty: Type, args: &[Expr]) -> Op {
        Op { opcode, ty, flags: Flags::NONE, imm: Imm::None, args: args.into() }
    }
}

impl Node {
    pub fn operands(&self) -> SmallVec<[Expr; 4]> {
        match self {
            Node::Sum(sum) => sum.terms.iter().map(|term| term.0).collect(),
            Node::Op(op) => op.args[..].into(),
            Node::Value(_) | Node::Variable(_) => SmallVec::new(),
        }
    }
}
