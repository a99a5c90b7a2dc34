//! Turns the calls on a command buffer into commands that need none of its state.

use std::mem;
use std::sync::Arc;

use crate::command::{Command, Groups, Operands};
use crate::descriptors::{Set, SetLayout, Write};
use crate::error::{Error, Result, contain, try_collect};
use crate::offer::limits::{MAX_PUSH_BYTES, MAX_SETS};
use crate::recipe::BASE_GROUP_OFFSET;
use crate::resources::{BoundSet, Resources};
use crate::variants::Variants;

#[derive(Default)]
pub struct Recorder {
    commands: Vec<Command>,
    /// The first failure. Recording calls give no result, so it waits for the end.
    failure: Option<Error>,
    finished: Option<Arc<Vec<Command>>>,
    pipeline: Option<Arc<Variants>>,
    sets: [Option<BoundSet>; MAX_SETS],
    push_constants: Vec<u8>,
}

impl Recorder {
    pub fn record(&mut self, call: impl FnOnce(&mut Recorder) -> Result) {
        if self.failure.is_none() {
            self.failure = contain(|| call(self)).err();
        }
    }

    pub fn end(&mut self) -> Result {
        let Recorder { commands, failure, .. } = mem::take(self);
        failure.map_or(Ok(()), Err)?;
        self.finished = Some(Arc::new(commands));
        Ok(())
    }

    /// The command that runs what was recorded.
    pub fn finished(&self) -> Result<Command> {
        let commands = self
            .finished
            .clone()
            .ok_or_else(|| Error::refusal("the command buffer was not ended, or ending it failed"))?;
        Ok(Command::Execute(commands))
    }

    pub fn push(&mut self, command: Command) -> Result {
        self.commands.try_reserve(1)?;
        self.commands.push(command);
        Ok(())
    }

    pub fn bind_pipeline(&mut self, pipeline: Option<Arc<Variants>>) {
        self.pipeline = pipeline;
    }

    fn slot(&mut self, number: u32) -> Result<&mut Option<BoundSet>> {
        self.sets
            .get_mut(number as usize)
            .ok_or_else(|| Error::refusal(format!("set {number} is past the last, {}", MAX_SETS - 1)))
    }

    /// Binds `set`, and takes its dynamic offsets from the front of `offsets`.
    pub fn bind_set(&mut self, number: u32, set: Arc<Set>, offsets: &mut &[u32]) -> Result {
        let own = offsets.split_off(..set.layout.dynamic_offsets);
        let own = own.ok_or_else(|| Error::refusal(format!("set {number} has too few dynamic offsets")))?;
        *self.slot(number)? = Some(BoundSet { set, dynamic_offsets: own.into(), is_pushed: false });
        Ok(())
    }

    /// What earlier pushes with the same layout wrote stays.
    pub fn push_descriptors(&mut self, layout: &Arc<SetLayout>, number: u32, writes: Vec<Write>) -> Result {
        let bound = match self.slot(number)? {
            Some(bound) if bound.is_pushed && bound.set.layout == *layout => bound,
            slot => slot.insert(BoundSet {
                set: Set::new(layout.clone())?.into(),
                dynamic_offsets: Vec::new(),
                is_pushed: true,
            }),
        };
        writes.into_iter().try_for_each(|write| bound.set.write(write))
    }

    pub fn push_constants(&mut self, offset: u32, bytes: &[u8]) -> Result {
        self.push_constants.resize(MAX_PUSH_BYTES, 0);
        let place = self.push_constants.get_mut(offset as usize..offset as usize + bytes.len());
        place
            .ok_or_else(|| Error::refusal(format!("push constants end at {MAX_PUSH_BYTES} bytes")))?
            .copy_from_slice(bytes);
        Ok(())
    }

    pub fn dispatch(&mut self, base: [u32; 3], groups: Groups) -> Result {
        let variants = self.pipeline.as_ref().ok_or_else(|| Error::refusal("a dispatch has no pipeline"))?;
        let (operands, pipeline) = (self.operands(variants)?, &variants.first);
        let interface = pipeline.interface();
        let push_bytes = interface.push.as_ref().map_or(0, |push| push.size as usize);
        let mut push_constants = try_collect(std::iter::repeat_n(0, push_bytes))?;
        let given = push_bytes.min(self.push_constants.len());
        push_constants[..given].copy_from_slice(&self.push_constants[..given]);
        if pipeline.has_base() {
            push_constants[BASE_GROUP_OFFSET..][..12].copy_from_slice(base.map(u32::to_le_bytes).as_flattened());
        } else if base != [0; 3] {
            return Err(Error::refusal("a dispatch with a base needs VK_PIPELINE_CREATE_DISPATCH_BASE_BIT"));
        }
        self.push(Command::Dispatch { operands, push_constants, groups })
    }

    fn operands(&self, variants: &Arc<Variants>) -> Result<Operands> {
        if !self.sets.iter().flatten().any(|bound| bound.set.layout.is_updated_after_bind) {
            return Resources::gather(variants, &self.sets).map(Operands::Gathered);
        }
        let mut sets = self.sets.to_vec();
        // Later pushes must not show.
        for bound in sets.iter_mut().flatten().filter(|bound| bound.is_pushed) {
            bound.set = bound.set.duplicate()?.into();
        }
        Ok(Operands::Pending(variants.clone(), sets))
    }
}
