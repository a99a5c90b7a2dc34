//! Makes a stage, and the kernel that is its phase, of one part.

use alloc::vec::Vec;

use lanelift_ir::cfg::{Cfg, Pred};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{
    Access, Args, Block, Builder, Builtin, Edge, Function, InstData, IntCC, Opcode, Props, Region, Value,
};

use super::Stage;
use super::flow::Parts;
use super::values::Values;

struct Extractor<'a, 'f> {
    b: &'a Builder<'f>,
    func: &'a Function,
    values: &'a Values,
    /// The phase's entry, which has the inputs, and the block after it, which has all that comes from other parts.
    entry: Block,
    imports: Block,
    inputs: Vec<Value>,
    copies: BTreeMap<Value, Value>,
}

pub fn stage(func: &Function, parts: &Parts, values: &Values, part: usize, runs: u64) -> Stage<Function> {
    let (blocks, exits) = (&parts.blocks[part], parts.exits(func, part));
    let deciding = blocks.iter().find(|&&block| parts.is_deciding[block]);
    let uniform = |block: Block, given: &[Value]| -> Args {
        let pairs = func[block].params.iter().zip(given);
        pairs.filter(|&(&param, _)| values.is_uniform[param]).map(|(_, &value)| value).collect()
    };
    let edges = exits.iter().take(if deciding.is_some() { 2 } else { 1 }).map(|exit| exit.edge(func));
    let insts = blocks.iter().flat_map(|&block| &func[block].insts).copied();

    let mut phase = Function::new(&func.name, Default::default());
    phase.kernel.clone_from(&func.kernel);
    let entry = phase.entry();
    let b = Builder::new(&mut phase, entry);
    let imports = b.new_block(&[]);
    b.jump(imports, &[]);
    let mut extractor = Extractor { b: &b, func, values, entry, imports, inputs: Vec::new(), copies: BTreeMap::new() };
    extractor.copy(parts, part, &exits);
    let inputs = extractor.inputs;
    let cfg = Cfg::new(&phase);
    lanelift_opt::remove_unused(&mut phase, &cfg);
    let has_work =
        phase.layout_insts().any(|inst| phase[inst].has_effect() && !phase[inst].opcode.has(Props::TERMINATOR));
    Stage {
        params: uniform(blocks[0], &func[blocks[0]].params),
        insts: insts.filter(|&inst| func.results(inst).any(|result| values.is_uniform[result])).collect(),
        work: has_work.then_some(phase),
        inputs,
        runs,
        test: deciding.map(|&block| func[func.terminator(block)].args[0]),
        edges: edges.map(|edge| (parts.owners[edge.block], uniform(edge.block, &edge.args))).collect(),
    }
}

impl Extractor<'_, '_> {
    fn copy(&mut self, parts: &Parts, part: usize, exits: &[Pred]) {
        let (b, func, blocks) = (self.b, self.func, &parts.blocks[part]);
        let mut new_blocks = BTreeMap::new();
        for (position, &block) in blocks.iter().enumerate() {
            let params = if position == 0 { &[][..] } else { &func[block].params };
            let new = b.new_block(&params.iter().map(|&param| func.ty(param)).collect::<Vec<_>>());
            self.copies.extend(params.iter().copied().zip(b.params(new)));
            new_blocks.insert(block, new);
        }
        let passed = self.passed_params(parts, part, exits);
        let end = b.new_block(&passed.iter().map(|&(_, param)| func.ty(param)).collect::<Vec<_>>());
        let mut defined = Vec::new();
        for (position, &block) in blocks.iter().enumerate() {
            b.switch_to(new_blocks[&block]);
            defined.extend(func[block].params.iter().filter(|_| position > 0));
            let (&last, body) = func[block].insts.split_last().expect("a block ends in a terminator");
            for &inst in body {
                if !func.results(inst).any(|result| self.values.is_uniform[result] || self.values.is_repeated(result)) {
                    let data = self.renamed(&func[inst]);
                    b.set_loc(func.loc(inst));
                    self.copies.extend(func.results(inst).zip(b.results(b.push(data))));
                    defined.extend(func.results(inst));
                }
            }
            if func[block].edges.is_empty() || parts.is_deciding[block] {
                b.jump(end, &[]);
                continue;
            }
            let data = self.renamed(&func[last]);
            let edges = func[block].edges.iter().map(|edge| match parts.is_start(edge.block) {
                true => {
                    Edge { block: end, args: passed.iter().map(|&(index, _)| self.get(edge.args[index])).collect() }
                }
                false => {
                    Edge { block: new_blocks[&edge.block], args: edge.args.iter().map(|&arg| self.get(arg)).collect() }
                }
            });
            let edges: Vec<Edge> = edges.collect();
            b.branch(data, edges);
        }
        b.switch_to(end);
        let results = defined.iter().map(|value| (*value, self.copies[value]));
        for (value, copy) in results.chain(passed.iter().map(|&(_, param)| param).zip(b.params(end))) {
            if let Some(&(array, _)) = self.values.arrays.get(&value) {
                let stored = if self.values.is_bool[value] { b.uextend(I32, copy) } else { copy };
                let (access, offset) = self.element(array, value);
                b.region_store(access, stored, offset);
            }
        }
        b.return_(&[]);
        b.switch_to(self.imports);
        b.jump(new_blocks[&blocks[0]], &[]);
    }

    /// The parameters of the next part that this one must store, with their positions.
    fn passed_params(&self, parts: &Parts, part: usize, exits: &[Pred]) -> Vec<(usize, Value)> {
        let (func, values) = (self.func, self.values);
        let array = |value: Value| values.arrays.get(&value).map(|&(array, _)| array);
        let is_imported = |value| values.homes[value] != part || func[parts.blocks[part][0]].params.contains(&value);
        let is_needed = |&(index, param): &(usize, Value)| {
            let mut args = exits.iter().map(|exit| exit.edge(func).args[index]);
            array(param).is_some() && !args.all(|arg| is_imported(arg) && array(arg) == array(param))
        };
        let params = exits.first().map_or(&[][..], |exit| &func[exit.edge(func).block].params);
        params.iter().copied().enumerate().filter(is_needed).collect()
    }

    fn element(&self, array: Region, value: Value) -> (Access, Value) {
        let (b, bytes) = (self.b, self.values.stored_type(self.func, value).bytes());
        (Access { region: array, offset: 0 }, b.index_offset(bytes, 0, b.builtin(Builtin::LocalIndex)))
    }

    fn renamed(&mut self, data: &InstData) -> InstData {
        InstData { args: data.args.iter().map(|&arg| self.get(arg)).collect(), ..data.clone() }
    }

    /// The phase's own name for a value. It recurses only as deep as a repeated value has instructions.
    fn get(&mut self, value: Value) -> Value {
        let (b, func) = (self.b, self.func);
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        if let Some(offset) = func.def(value).filter(|data| data.opcode == Opcode::IndexOffset) {
            return b.value(self.renamed(offset));
        }
        let here = b.block();
        b.switch_to(self.imports);
        let copy = match (func.def(value), self.values.arrays.get(&value)) {
            (_, Some(&(array, _))) => {
                let (access, offset) = self.element(array, value);
                let loaded = b.region_load(self.values.stored_type(func, value), access, offset);
                if self.values.is_bool[value] { b.icmp(IntCC::Ne, loaded, 0) } else { loaded }
            }
            (Some(data), _) if self.values.is_repeated(value) => b.value(self.renamed(data)),
            _ => {
                self.inputs.push(value);
                let input = b.edit(|phase| phase.add_param(self.entry, func.ty(value)));
                // A comparison shows that it is still only 0 or 1.
                if self.values.is_bool[value] { b.icmp(IntCC::Ne, input, b.bits(I8, 0)) } else { input }
            }
        };
        b.switch_to(here);
        self.copies.insert(value, copy);
        copy
    }
}
