//! Declares the rows of a table to ISLE, for the backends' build scripts.

use crate::{Kind, Role, Table};
use core::fmt::{self, Write};

/// Writes, for each row `NAME`, the constant `$NAME` and the constructor `NAME`.
///
/// A constructor takes the row's operands except those that are only written, and gives an instruction that has not
/// been emitted yet. It passes them to `instN`, which the backend defines for each number of operands.
pub fn write_constructors(out: &mut dyn Write, table: Table) -> fmt::Result {
    for (name, row) in table {
        let inputs = || row.operands().iter().filter(|field| matches!(field.role, Role::Read | Role::Update));
        let types = fmt::from_fn(|out| {
            inputs().try_for_each(|field| match field.kind {
                Kind::Size => out.write_str(" Size"),
                Kind::Number | Kind::Target => out.write_str(" i32"),
                Kind::Register { .. } => out.write_str(" Arg"),
            })
        });
        let names = fmt::from_fn(|out| (0..inputs().count()).try_for_each(|i| write!(out, " x{i}")));
        writeln!(out, "(extern const ${name} Op)")?;
        writeln!(out, "(decl {name} ({types}) MInst)")?;
        writeln!(out, "(rule ({name}{names}) (inst{} ${name}{names}))", inputs().count())?;
    }
    Ok(())
}
