//! A plan as text, for `--print-after plan`.

use core::fmt::{self, Display, Formatter};

use super::product::Product;
use super::{Axis, Phase, Plan, Work};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.considered.iter().try_for_each(|(how, cost)| writeln!(f, "; considered: {how}; cost {cost}"))?;
        for version in &self.versions {
            writeln!(f, "; version: {}", version.how)?;
            if let Some(conditions) = &version.conditions {
                for [first, second] in conditions.apart.iter().chain(&conditions.apart_or_same) {
                    writeln!(f, "; if {first} is apart from {second}")?;
                }
                conditions
                    .test
                    .iter()
                    .try_for_each(|test| writeln!(f, "; if this holds for a box of workgroups:\n{test}"))?;
            }
            version.shadow.iter().try_for_each(|shadow| writeln!(f, "; {} has a shadow", shadow.buffer))?;
            match &version.work {
                Work::Rows(phase) => phase.print(f, "several workgroups")?,
                Work::Whole(phase) => phase.print(f, "a workgroup")?,
                Work::Product(product) => product.print(f)?,
                Work::Split { stages, .. } => {
                    for (number, stage) in stages.iter().enumerate() {
                        write!(f, "; stage {number}")?;
                        for (index, (next, _)) in stage.edges.iter().enumerate() {
                            write!(f, "{} {next}", if index == 0 { ", then" } else { " or" })?;
                        }
                        writeln!(f)?;
                        stage.work.iter().try_for_each(|phase| phase.print(f, "a workgroup"))?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Product {
    fn print(&self, f: &mut Formatter) -> fmt::Result {
        let ([columns, rows, _], tiles) = (self.axes.map(|axis| ["x", "y", "z"][axis]), &self.tiles);
        match self.period {
            Some(period) => write!(f, "; product: rows of {period} columns along {columns}")?,
            None => write!(f, "; product: columns along {columns}, rows along {rows}")?,
        }
        let tile = tiles.wide.unwrap_or(tiles.single);
        let (opcode, packed) = (tile.dot.opcode.info().name, if tile.is_packed { " packed" } else { "" });
        writeln!(
            f,
            "; depth {}; {opcode} in tiles of {} by {}{packed}",
            self.operands[0].depth(),
            tile.rows,
            tile.columns
        )?;
        for (operand, name) in self.operands.iter().zip(["column", "row"]) {
            write!(f, "; pieces of a {name}: {}\n{}", operand.pieces.len(), operand.func)?;
        }
        self.rest.print(f, "a block")
    }
}

impl Phase {
    fn print(&self, f: &mut Formatter, span: &str) -> fmt::Result {
        let axis = match self.axis {
            Axis::X => "x",
            Axis::Y => "y",
            Axis::Z => "z",
            Axis::Index => "the local index",
        };
        let span = if self.rows.has_periods { "a period" } else { span };
        let laps = if self.rows.has_laps { ", in laps" } else { "" };
        let laps = if self.rows.may_join { ", joined" } else { laps };
        let laps = if self.rows.are_merged { ", with every column in one lane" } else { laps };
        let laps = if self.rows.are_spanned { ", several to a chunk" } else { laps };
        let laps = if self.rows.run_down { ", down the columns" } else { laps };
        let strips = if self.layout.has_strips { ", loops in strips" } else { "" };
        let (lanes, fields) = (self.layout.step, if self.layout.fields > 1 { " by 4 fields" } else { "" });
        writeln!(f, "; lanes: {lanes}{fields} along {axis}, rows of {span}{laps}{strips}; cost {}", self.cost)?;
        self.func.fmt(f)?;
        self.fast.iter().try_for_each(|(func, _)| write!(f, "; its fast body:\n{func}"))
    }
}
