//! What a phase tells the driver about its rows. These are invariants that it returns, so that they are simplified
//! with the rest and keep their meaning.

use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Block, Builder, Function, Value};

#[derive(Clone, Copy)]
pub struct Outputs {
    /// Whether the row has anything to do.
    pub runs: Value,
    /// The least id along the lanes' axis that has nothing to do.
    pub limit: Value,
    /// The row runs again so many ids further on, up to the limit; see `laps`.
    pub lap: Value,
    /// For how many invocations the invariants hold; see `periods`.
    pub period: Value,
}

fn exit(func: &Function) -> Option<Block> {
    func.layout.iter().copied().find(|&block| func[block].edges.is_empty())
}

impl Outputs {
    /// `None` for a phase that never returns.
    pub fn of(func: &Function) -> Option<Outputs> {
        let &[runs, limit, lap, period, ..] = &func[func.terminator(exit(func)?)].args[..] else { return None };
        Some(Outputs { runs, limit, lap, period })
    }

    /// Gives a normalised phase outputs that ask for nothing.
    pub fn add(func: &mut Function) {
        Outputs::change(func, |_, _| ());
    }

    /// Lets `change` build new outputs at the end of a normalised phase.
    pub fn change(func: &mut Function, change: impl FnOnce(&Builder, &mut Outputs)) {
        let (Some(exit), old) = (exit(func), Outputs::of(func)) else { return };
        let outputs = lanelift_opt::loops::before_terminator(func, exit, |b| {
            let mut outputs = old.unwrap_or_else(|| {
                let most = b.bits(I32, u64::MAX);
                Outputs { runs: b.bits(I8, 1), limit: most, lap: most, period: most }
            });
            change(b, &mut outputs);
            outputs
        });
        let last = func.terminator(exit);
        let digits = func[last].args.iter().skip(outputs.all().len()).copied();
        func[last].args = outputs.all().into_iter().chain(digits).collect();
    }

    /// What follows the outputs: three values for each of the phase's digits.
    pub fn digits(func: &Function) -> &[Value] {
        exit(func).and_then(|exit| func[func.terminator(exit)].args.get(4..)).unwrap_or(&[])
    }

    pub fn map(self, change: impl Fn(Value) -> Value) -> Outputs {
        let [runs, limit, lap, period] = [self.runs, self.limit, self.lap, self.period].map(change);
        Outputs { runs, limit, lap, period }
    }

    pub fn all(self) -> Args {
        Args::from_slice(&[self.runs, self.limit, self.lap, self.period])
    }
}
