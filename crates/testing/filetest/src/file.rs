//! Runs the tests in one file.

use lanelift::{Allocator, Level, Options, Target, internal};
use lanelift_ir::text::{self, Expectation, Module, ParsedFunction, RunLine, Span, TextError};
use lanelift_ir::{Function, Signature};
use lanelift_runner::{Call, Runner, guarded};

use crate::expect::{self, Edit, Mismatch};
use crate::{Report, Settings, dispatch_line};

/// One file under test.
pub struct TestFile<'a> {
    pub name: String,
    pub source: &'a str,
    pub settings: &'a Settings,
    pub report: Report,
    /// What `--bless` should change.
    pub edits: Vec<Edit>,
}

impl<'a> TestFile<'a> {
    pub fn run(name: String, source: &'a str, settings: &'a Settings) -> TestFile<'a> {
        let mut file = TestFile { name, source, settings, report: Report::default(), edits: Vec::new() };
        let outcome = text::parse(source).and_then(|module| file.run_module(&module));
        if let Err(error) = outcome {
            let is_run_line =
                |line: &&str| line.split(';').skip(1).any(|comment| comment.trim_start().starts_with("run"));
            file.report.failed += source.split(['\n', '\r']).filter(is_run_line).count().max(1);
            file.report.failures.push(format!("{}:{error}", file.name));
        }
        file
    }

    fn run_module(&mut self, module: &Module) -> Result<(), TextError> {
        if module.functions.is_empty() {
            return Err(self.error(0, "there is no function to test".into()));
        }
        let options = options(self.source, module, self.settings)?;
        if let Some(target) = &self.settings.target {
            return self.on_targets(&[target], &options, |file, runner| match &file.settings.interpret_after {
                Some(pass) => file.run_lines(module, &runner.interpreting_after(pass)),
                None => file.run_lines(module, &runner),
            });
        }
        let targets = targets(module);
        if headers(module, "test").next().is_none() {
            return Err(self.error(0, "there is no `test` line\n  help: add one, or give --target".into()));
        }
        for (offset, words) in headers(module, "test") {
            match words[..] {
                ["interpret"] => {
                    self.on_targets(&["interp"], &options, |file, runner| file.run_lines(module, &runner))?
                }
                ["run"] => self.on_targets(&targets, &options, |file, runner| file.run_lines(module, &runner))?,
                ["verifier"] => module.functions.iter().for_each(|function| self.verifier(function)),
                ["compile"] => {
                    self.on_targets(&targets, &options, |file, runner| file.outputs(module, &runner, None))?
                }
                ["pass", pass] if internal::pass_names().contains(&pass) => {
                    let test = |file: &mut Self, runner: Runner| file.outputs(module, &runner, Some(pass));
                    self.on_targets(&targets, &options, test)?;
                }
                _ => {
                    let passes = internal::pass_names().join(", ");
                    let message =
                        format!("expected `interpret`, `run`, `verifier`, `compile`, or `pass` and one of {passes}");
                    return Err(self.error(offset, message));
                }
            }
        }
        Ok(())
    }

    fn on_targets(
        &mut self,
        targets: &[&str],
        options: &Options,
        test: impl Fn(&mut Self, Runner) -> Result<(), TextError>,
    ) -> Result<(), TextError> {
        for target in targets {
            match Runner::new(target, options) {
                Ok(mut runner) => {
                    runner.timeout = self.settings.timeout.or(runner.timeout);
                    test(self, runner)?;
                }
                Err(error) => self.report.skip(1, error.to_string()),
            }
        }
        Ok(())
    }

    fn run_lines(&mut self, module: &Module, runner: &Runner) -> Result<(), TextError> {
        module.functions.iter().try_for_each(|function| self.dispatch_lines(function, runner))?;
        let (mut calls, mut lines) = (Vec::new(), Vec::new());
        for (index, function) in module.functions.iter().enumerate() {
            for &comment in &function.comments {
                if let Some(RunLine { args, expectation }) =
                    text::parse_run_line(self.source, comment, &function.func.signature)?
                {
                    calls.push(Call { function: index, args });
                    lines.push((comment, expectation));
                }
            }
        }
        if calls.is_empty() {
            return Ok(());
        }
        module.functions.iter().try_for_each(|function| function.verify(self.source))?;
        if let Some(obstacle) = runner.obstacle() {
            self.report.skip(calls.len(), obstacle);
            return Ok(());
        }
        let functions: Vec<_> = module.functions.iter().map(|function| function.func.clone()).collect();
        let mut last_fault = None;
        for ((call, (comment, expectation)), outcome) in calls.iter().zip(lines).zip(runner.call(&functions, &calls)) {
            let line = comment.text.trim();
            match outcome {
                Ok(results) => {
                    let shown = show(&functions[call.function].signature, &results);
                    if expectation == Expectation::Any {
                        self.report.printed.push(format!("{line} -> {shown}"));
                    }
                    let fault = (!holds(&expectation, &results)).then(|| format!("on {runner}, `{line}` gave {shown}"));
                    self.record(comment.offset, fault);
                }
                // A function that does not compile fails every line, and is reported once.
                Err(fault) if last_fault == Some((call.function, fault.clone())) => self.report.failed += 1,
                Err(fault) => {
                    self.record(comment.offset, Some(format!("on {runner}, `{line}`: {fault}")));
                    last_fault = Some((call.function, fault));
                }
            }
        }
        Ok(())
    }

    /// A compiled kernel must leave its buffers as the reference executor does.
    fn dispatch_lines(&mut self, function: &ParsedFunction, runner: &Runner) -> Result<(), TextError> {
        let lines = function.comments.iter().filter(|comment| dispatch_line::is_one(comment.text));
        let lines: Vec<_> = lines.collect();
        if lines.is_empty() || runner.compiler().is_none() {
            return Ok(());
        }
        function.verify(self.source)?;
        let read = |line: &&Span| {
            dispatch_line::parse(line.text, &function.func).map_err(|fault| self.error(line.offset, fault))
        };
        let launches = lines.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        if let Some(obstacle) = runner.obstacle() {
            self.report.skip(lines.len(), obstacle);
            return Ok(());
        }
        for (line, fault) in lines.iter().zip(dispatch_line::faults(runner, &function.func, &launches)) {
            self.record(line.offset, fault.map(|fault| format!("on {runner}, `{}`: {fault}", line.text.trim())));
        }
        Ok(())
    }

    /// A function must give the error that its `; error:` comment quotes, on that line, or none.
    fn verifier(&mut self, function: &ParsedFunction) {
        let wanted = function.comments.iter().find_map(|comment| {
            Some((self.line_of(comment.offset), comment.text.trim_start().strip_prefix("error:")?.trim()))
        });
        let fault = match (function.verify(self.source), wanted) {
            (Ok(()), None) => None,
            (Err(error), Some((line, text))) if error.line == line && error.message.contains(text) => None,
            (Ok(()), Some((_, text))) => Some(format!("the verifier did not say `{text}`")),
            (Err(error), _) => Some(format!("the verifier said {error}")),
        };
        self.record(function.offset, fault);
    }

    /// Compares each function's assembly, or its IR after `pass`, with its comments.
    fn outputs(&mut self, module: &Module, runner: &Runner, pass: Option<&str>) -> Result<(), TextError> {
        let Some(compiler) = runner.compiler() else { return Ok(()) };
        let label = pass.map_or(runner.to_string(), |pass| format!("{runner} after {pass}"));
        for function in &module.functions {
            function.verify(self.source)?;
            let mut func = function.func.clone();
            let output = guarded(|| match pass {
                Some(pass) => internal::lower(compiler, &mut func, pass).map(|_| func.to_string()),
                None => internal::assemble(compiler, func).map(|(code, _)| code.text),
            });
            let fault = match output.map(|output| expect::compare(function, &label, &output)) {
                Ok(Ok(())) => None,
                Ok(Err(Mismatch::Stale(_, edit))) if self.settings.bless.is_some() => {
                    self.edits.push(edit);
                    None
                }
                Err(fault) | Ok(Err(Mismatch::Assertion(fault) | Mismatch::Stale(fault, _))) => Some(fault),
            };
            self.record(function.offset, fault.map(|fault| format!("%{} for {label}: {fault}", function.func.name)));
        }
        Ok(())
    }

    fn record(&mut self, offset: usize, fault: Option<String>) {
        match fault {
            None => self.report.passed += 1,
            Some(fault) => {
                self.report.failed += 1;
                self.report.failures.push(format!("{}:{}: {fault}", self.name, self.line_of(offset)));
            }
        }
    }

    fn line_of(&self, offset: usize) -> usize {
        text::count_lines(&self.source[..offset]) + 1
    }

    fn error(&self, offset: usize, message: String) -> TextError {
        TextError::new(self.source, offset, message)
    }
}

/// The options for a file. A `set` line that is not ours is Cranelift's, and is ignored.
pub fn options(source: &str, module: &Module, settings: &Settings) -> Result<Options, TextError> {
    let mut options = settings.options.clone();
    (options.verify, options.assembly) = (true, settings.target.is_none());
    for (offset, words) in headers(module, "set") {
        for word in words {
            let number = |text: &str| {
                text.parse::<u32>().map_err(|_| TextError::new(source, offset, "expected a number".into()))
            };
            match word.split_once('=') {
                Some(("disable", name)) => options.disabled.push(name.into()),
                Some(("enable", name)) => options.settings.push(name.into()),
                Some(("stop_after", count)) => options.rewrite_limit = Some(number(count)?.into()),
                Some(("subgroup_size", size)) => options.subgroup_size = Some(number(size)?),
                Some(("bounds", state)) => options.bounds_checks = state != "off",
                Some(("float", "fast")) => options.fast_floats = true,
                Some(("level", "fast")) => options.level = Level::Fast,
                Some(("level", "size")) => options.level = Level::Size,
                Some(("allocator", "regalloc2")) => options.allocator = Some(Allocator::Regalloc2),
                Some(("allocator", "scan")) => options.allocator = Some(Allocator::Scan),
                Some(("allocator", _)) => {
                    return Err(TextError::new(
                        source,
                        offset,
                        "expected `regalloc2` or `scan` as the allocator".into(),
                    ));
                }
                _ => {}
            }
        }
        options.validate().map_err(|error| TextError::new(source, offset, error.to_string()))?;
    }
    Ok(options)
}

/// The `set` line from which `options` would read these, or nothing if they are the defaults.
pub fn set_line(options: &Options) -> String {
    let disabled = options.disabled.iter().map(|name| format!(" disable={name}"));
    let words: String = (disabled.chain(options.settings.iter().map(|name| format!(" enable={name}"))))
        .chain(options.rewrite_limit.map(|count| format!(" stop_after={count}")))
        .chain(options.subgroup_size.map(|size| format!(" subgroup_size={size}")))
        .chain((!options.bounds_checks).then(|| " bounds=off".into()))
        .chain(options.fast_floats.then(|| " float=fast".into()))
        .chain((options.level == Level::Fast).then(|| " level=fast".into()))
        .chain((options.level == Level::Size).then(|| " level=size".into()))
        .chain((options.allocator == Some(Allocator::Regalloc2)).then(|| " allocator=regalloc2".into()))
        .chain((options.allocator == Some(Allocator::Scan)).then(|| " allocator=scan".into()))
        .collect();
    if words.is_empty() { words } else { format!("set{words}\n") }
}

/// The targets that a file names, or else every named target.
pub fn targets<'a>(module: &'a Module) -> Vec<&'a str> {
    let named: Vec<_> = headers(module, "target").filter_map(|(_, words)| words.first().copied()).collect();
    if named.is_empty() {
        Target::names().filter(|name| lanelift_runner::is_within_reach(name)).collect()
    } else {
        named
    }
}

/// The place and the further words of each header that begins with `keyword`.
fn headers<'a>(module: &'a Module, keyword: &'a str) -> impl Iterator<Item = (usize, Vec<&'a str>)> {
    module.headers.iter().filter_map(move |header| {
        let mut words = header.text.split_whitespace();
        (words.next() == Some(keyword)).then(|| (header.offset, words.collect()))
    })
}

fn holds(expectation: &Expectation, results: &[Vec<u8>]) -> bool {
    match expectation {
        Expectation::Any => true,
        Expectation::True => results != [[0]],
        Expectation::Equal(wanted) => wanted == results,
        Expectation::Unequal(unwanted) => unwanted != results,
    }
}

/// The comment which says that `func` gives `results` for `args`.
pub fn run_line(func: &Function, args: &[Vec<u8>], results: &[Vec<u8>]) -> String {
    let args: Vec<_> =
        func.signature.params.iter().zip(args).map(|(own, arg)| text::format_value(own.ty, arg)).collect();
    let results = if results.is_empty() { String::new() } else { format!(" == {}", show(&func.signature, results)) };
    format!("; run: {}({}){results}", text::Name(&func.name), args.join(", "))
}

fn show(signature: &Signature, results: &[Vec<u8>]) -> String {
    let shown: Vec<_> =
        signature.returns.iter().zip(results).map(|(own, bytes)| text::format_value(own.ty, bytes)).collect();
    if let [only] = &shown[..] { only.clone() } else { format!("[{}]", shown.join(", ")) }
}
