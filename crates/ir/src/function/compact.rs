//! Frees what passes have left behind. Side tables and copies are as large as all that a function ever had.

use alloc::vec;
use alloc::vec::Vec;
use core::mem::take;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{Function, Inst, ValueDef};

const UNUSED: u32 = u32::MAX;

/// The new number of each entity that is in use. They keep their order, so no pass's choices change.
struct Numbers(Vec<u32>);

impl Numbers {
    fn new(count: usize) -> Numbers {
        Numbers(vec![UNUSED; count])
    }

    fn keep(&mut self, entity: impl EntityRef) {
        self.0[entity.index()] = 0;
    }

    /// Gives the numbers, and then says of each entity in turn whether it stays.
    fn assign(&mut self) -> impl FnMut() -> bool {
        self.0.iter_mut().filter(|number| **number != UNUSED).zip(0..).for_each(|(number, next)| *number = next);
        let mut numbers = self.0.iter();
        move || numbers.next() != Some(&UNUSED)
    }

    fn rename<K: EntityRef>(&self, entity: &mut K) {
        *entity = K::new(self.0[entity.index()] as usize);
    }
}

fn retain<K: EntityRef, V>(entities: &mut PrimaryMap<K, V>, mut keep: impl FnMut() -> bool) {
    let mut list = Vec::from(take(entities));
    list.retain(|_| keep());
    list.shrink_to_fit();
    *entities = list.into();
}

impl Function {
    /// Drops the blocks, instructions and values that are not in the layout, and renames the rest, if that frees a good
    /// part. The function must have no aliases in use.
    pub fn compact(&mut self) {
        if self.layout_insts().count() * 4 > self.insts.len() * 3 {
            return;
        }
        let [mut blocks, mut insts, mut values] =
            [self.blocks.len(), self.insts.len(), self.values.len()].map(Numbers::new);
        for &block in &self.layout {
            blocks.keep(block);
            self[block].params.iter().for_each(|&param| values.keep(param));
            for &inst in &self[block].insts {
                insts.keep(inst);
                self.results(inst).for_each(|result| values.keep(result));
            }
        }
        retain(&mut self.blocks, blocks.assign());
        self.insts.retain(insts.assign());
        retain(&mut self.values, values.assign());

        self.layout.iter_mut().for_each(|block| blocks.rename(block));
        for block in self.blocks.values_mut() {
            block.insts.iter_mut().for_each(|inst| insts.rename(inst));
            block.params.iter_mut().for_each(|param| values.rename(param));
            for edge in &mut block.edges {
                blocks.rename(&mut edge.block);
                edge.args.iter_mut().for_each(|arg| values.rename(arg));
            }
        }
        for inst in (0..self.insts.len()).map(Inst::new) {
            let node = &mut self.insts[inst];
            node.data.args.iter_mut().for_each(|arg| values.rename(arg));
            node.first_result = if node.result_count > 0 { values.0[node.first_result as usize] } else { 0 };
        }
        for (_, def) in self.values.values_mut() {
            match def {
                ValueDef::Result(inst) => insts.rename(inst),
                ValueDef::Param(block) => blocks.rename(block),
                ValueDef::Alias(_) => unreachable!("what an alias names has left the layout"),
            }
        }
    }
}
