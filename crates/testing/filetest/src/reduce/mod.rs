//! Shrinks a file on which the compiler fails to a small filetest that fails in the same way.
//!
//! An edit stays if the fault does. It could also make a program that has no one right answer, by reading memory that
//! nothing wrote, say. So a *witness*, another target on which the file passes, must keep passing.

mod edit;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use lanelift::Target;
use lanelift_ir::Function;
use lanelift_ir::text::{self, Module, TextError};
use lanelift_runner::{Call, Runner};

use crate::file::{self, run_line};
use crate::{Settings, dispatch_line};

/// An edit can make a loop endless.
const TIMEOUT: Duration = Duration::from_secs(2);

/// What is done with a function to show a fault.
#[derive(Clone)]
enum Trial {
    Compile,
    Call(Vec<Vec<u8>>),
    /// The text of a `; dispatch:` comment.
    Dispatch(String),
}

#[derive(Clone)]
struct Case {
    /// The function that shows the fault, and then its callees.
    functions: Vec<Function>,
    trial: Trial,
}

#[derive(PartialEq)]
enum Verdict {
    Passes,
    /// The case proves nothing: it is invalid, or the interpreter stops on it.
    Void,
    WrongResult,
    /// The compiler or the code stopped, with a message that starts with these letters.
    Stops(String),
}

impl Case {
    fn new(module: &Module, subject: usize, trial: Trial) -> Case {
        let mut functions: Vec<_> = module.functions.iter().map(|parsed| parsed.func.clone()).collect();
        functions[..=subject].rotate_right(1);
        let mut case = Case { functions, trial };
        case.drop_unused_functions();
        case
    }

    fn drop_unused_functions(&mut self) {
        let (mut used, mut work) = (BTreeSet::new(), vec![self.functions[0].name.clone()]);
        while let Some(name) = work.pop() {
            if let Some(func) = self.functions.iter().find(|func| func.name == name)
                && used.insert(name)
            {
                work.extend(func.callees.values().map(|callee| callee.name.clone()));
            }
        }
        self.functions.retain(|func| used.remove(&func.name));
    }

    /// The results, or a kernel's buffers.
    fn outcome(&self, runner: &Runner) -> Result<Vec<Vec<u8>>, String> {
        let subject = &self.functions[0];
        match &self.trial {
            Trial::Compile => runner.compile(subject.clone()).map(|()| Vec::new()),
            Trial::Call(args) => runner.call(&self.functions, &[Call { function: 0, args: args.clone() }]).remove(0),
            Trial::Dispatch(line) => runner.dispatch(subject, &[dispatch_line::parse(line, subject)?]).remove(0),
        }
    }

    fn verdict(&self, runner: &Runner) -> Verdict {
        let is_valid = self.functions.iter().all(|func| lanelift_ir::verify(func).is_ok());
        let Some(Ok(expected)) = is_valid.then(|| self.outcome(&runner.reference_runner())) else {
            return Verdict::Void;
        };
        match self.outcome(runner) {
            Ok(results) if results == expected => Verdict::Passes,
            Ok(_) => Verdict::WrongResult,
            Err(message) => Verdict::Stops(message.chars().filter(char::is_ascii_alphabetic).take(40).collect()),
        }
    }

    fn size(&self) -> usize {
        self.functions.iter().map(|func| func.layout_insts().count()).sum()
    }
}

/// A filetest, and how many instructions the failing code had before and has now.
pub struct Reduced {
    /// The filetest.
    pub text: String,
    /// The instructions of the function at fault and its callees, as they were given.
    pub before: usize,
    /// Those that are left.
    pub after: usize,
}

/// Reduces the first function of `source` that does not compile, or whose code disagrees with the interpreter on one
/// of its run or dispatch lines. Gives `None` if there is no such function.
pub fn reduce(source: &str, settings: &Settings) -> Result<Option<Reduced>, TextError> {
    let module = text::parse(source)?;
    let options = file::options(source, &module, settings)?;
    let runner = |name: &str| {
        let mut runner = Runner::new(name, &options).ok()?;
        runner.timeout = Some(settings.timeout.unwrap_or(TIMEOUT));
        Some(runner)
    };
    let mut cases = Vec::new();
    for (index, function) in module.functions.iter().enumerate() {
        function.verify(source)?;
        cases.push(Case::new(&module, index, Trial::Compile));
        for &comment in &function.comments {
            let call =
                text::parse_run_line(source, comment, &function.func.signature)?.map(|line| Trial::Call(line.args));
            let dispatch = dispatch_line::is_one(comment.text).then(|| Trial::Dispatch(comment.text.trim().into()));
            cases.extend(call.or(dispatch).map(|trial| Case::new(&module, index, trial)));
        }
    }
    let targets = settings.target.as_deref().map_or_else(|| file::targets(&module), |target| vec![target]);
    for (name, suspect) in targets.into_iter().filter_map(|name| Some((name, runner(name)?))) {
        let can_try = |case: &&Case| matches!(case.trial, Trial::Compile) || suspect.obstacle().is_none();
        let mut verdicts = cases.iter().filter(can_try).map(|case| (case, case.verdict(&suspect)));
        let Some((case, fault)) = verdicts.find(|(_, verdict)| !matches!(verdict, Verdict::Passes | Verdict::Void))
        else {
            continue;
        };
        let witness = Target::names().filter_map(runner).find(|other| case.verdict(other) == Verdict::Passes);
        let still_fails = |case: &Case| {
            case.verdict(&suspect) == fault
                && witness.as_ref().is_none_or(|witness| case.verdict(witness) == Verdict::Passes)
        };
        let small = edit::shrink(case.clone(), &suspect.reference_runner(), &still_fails);
        return Ok(Some(Reduced { text: filetest(&small, name, &suspect), before: case.size(), after: small.size() }));
    }
    Ok(None)
}

fn filetest(case: &Case, target: &str, runner: &Runner) -> String {
    let line = match &case.trial {
        Trial::Compile => "; check:".into(),
        Trial::Call(args) => {
            run_line(&case.functions[0], args, &case.outcome(&runner.reference_runner()).unwrap_or_default())
        }
        Trial::Dispatch(line) => format!("; {line}"),
    };
    let test = if matches!(case.trial, Trial::Compile) { "compile" } else { "run" };
    let mut text =
        format!("test {test}\ntarget {target}\n{}\n{}{line}\n", file::set_line(runner.options()), case.functions[0]);
    case.functions[1..].iter().for_each(|func| _ = write!(text, "\n{func}"));
    text
}
