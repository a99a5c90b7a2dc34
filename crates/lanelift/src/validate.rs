//! Checks options against what this build of the compiler can do.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::limits::{Limit, Limits};

use crate::passes::{setting_names, switch_names};
use crate::{Allocator, Error, ErrorKind, Level, Options};

impl Options {
    /// Checks that every name is known and every number in range, as [`crate::Compiler::new`] does.
    pub fn validate(&self) -> Result<(), Error> {
        check_names("transformation", &self.disabled, switch_names)?;
        check_names("setting", &self.settings, setting_names)?;
        if self.strict_floats && self.fast_floats {
            let message = "floats cannot be both strict and fast\n  help: turn off `strict_floats` or `fast_floats`";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        if self.allocator == Some(Allocator::Regalloc2) && !cfg!(feature = "regalloc2") {
            let message =
                "this build has no regalloc2\n  help: build with the cargo feature `regalloc2`, or use the scan";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        if self.level == Level::Speed && !lanelift_ir::HAS_SPEED {
            let message =
                "this build has no `speed` level\n  help: use `size`, or build without the cargo feature `small`";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        if (self.verify || self.assembly) && !lanelift_ir::HAS_DIAGNOSTICS {
            let message =
                "this build has no `verify` or `assembly`\n  help: build with the cargo feature `diagnostics`";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        for &limit in Limit::ALL.iter().filter(|&&limit| limit != Limit::CompileBytes) {
            let (asked, most) = (limit.most(&self.limits), limit.most(&Limits::default()));
            if let Some(name) = limit.name()
                && asked > most
            {
                let message = format!("the limit `{name}` cannot be raised to {asked}\n  help: give {most} or less");
                return Err(Error::new(ErrorKind::Argument, message));
            }
        }
        match self.subgroup_size {
            Some(size) if !size.is_power_of_two() || !(4..=128).contains(&size) => Err(Error::new(
                ErrorKind::Argument,
                format!("a subgroup cannot have {size} invocations\n  help: use 4, 8, 16, 32, 64 or 128"),
            )),
            _ => Ok(()),
        }
    }
}

fn check_names(kind: &str, given: &[String], known: fn() -> Vec<&'static str>) -> Result<(), Error> {
    match given.iter().find(|name| !known().contains(&name.as_str())) {
        Some(name) => Err(Error::new(
            ErrorKind::Argument,
            format!("there is no {kind} named `{name}`\n  help: the names are {}", known().join(", ")),
        )),
        None => Ok(()),
    }
}
