//! Options that several commands share.

use clap::Args;
use clap::builder::PossibleValuesParser;
use lanelift::{Options, internal};

/// Switches for finding faults in the compiler.
#[derive(Args)]
#[command(next_help_heading = "Debugging the compiler")]
pub struct Debugging {
    /// Switch off a transformation
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(internal::switch_names()))]
    disable: Vec<String>,
    /// Switch on a setting of a transformation
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(internal::setting_names()))]
    enable: Vec<String>,
    /// Make only the first N optional rewrites; halve N to find one that miscompiles
    #[arg(long, value_name = "N")]
    stop_after: Option<u64>,
    /// Check the compiler's work after every pass
    #[arg(long)]
    verify: bool,
}

impl Debugging {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.disabled.clone_from(&self.disable);
        options.settings.clone_from(&self.enable);
        options.rewrite_limit = self.stop_after;
        options.verify |= self.verify;
        options
    }
}

/// Accepts the name of a pass, or one of `others`.
pub fn pass_name(others: &[&'static str]) -> PossibleValuesParser {
    PossibleValuesParser::new([&internal::pass_names(), others].concat())
}
