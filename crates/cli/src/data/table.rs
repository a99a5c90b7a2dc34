//! Numbers as text, in rows: `.csv`, `.tsv` and `.txt` files.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim, WriterBuilder};
use lanelift::ScalarType;

use super::number::{self, Misfit};
use crate::source::has_extension;

pub struct Row {
    pub line: usize,
    pub cells: usize,
}

#[derive(Default)]
pub struct Table {
    /// The names above the columns, if there are any.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
    /// The cells of every row, one after another.
    pub cells: StringRecord,
    /// Whether numbers may run on from line to line, so that rows may differ in length.
    pub is_free_form: bool,
    /// The first blank line that has something both above and below it.
    pub blank_line: Option<usize>,
    separator: u8,
}

/// The separator that a file of this name is written with, if it is text.
pub fn separator(path: &Path) -> Option<u8> {
    let formats = [("csv", b','), ("tsv", b'\t'), ("txt", b' ')];
    formats.into_iter().find(|(extension, _)| has_extension(path, &[extension])).map(|(_, separator)| separator)
}

/// Whether spreadsheets, R or databases write this in place of a number, as they do `NA` and `#DIV/0!`.
fn is_missing(cell: &str) -> bool {
    ["NA", "N/A", "#N/A", "null", "none"].iter().any(|missing| cell.eq_ignore_ascii_case(missing))
        || cell.starts_with('#') && cell.ends_with(['!', '?'])
}

fn first_word(line: &str) -> &str {
    line.split([',', ';', '\t', ' ']).next().unwrap_or(line).trim_matches('"')
}

fn is_label(cell: &str) -> bool {
    cell.trim_start_matches(|letter: char| letter.is_ascii_punctuation()).starts_with(char::is_alphabetic)
        && number::parse(cell, ScalarType::Float(64)) == Err(Misfit::NotANumber)
        && !is_missing(cell)
}

fn is_comment(line: &str) -> bool {
    line.starts_with('#') && !is_missing(first_word(line))
}

/// The first of the separators that the rows of numbers hold, or else a space. A title or a name may hold any.
fn find_separator(lines: &[&str], usual: u8) -> u8 {
    let candidates: &[u8] = if usual == b'\t' { b"\t;" } else { b";\t," };
    let rows = lines.iter().map(|line| line.trim()).skip_while(|line| is_label(first_word(line)));
    let is_used = |separator: &u8| rows.clone().any(|line| line.as_bytes().contains(separator));
    candidates.iter().copied().find(is_used).unwrap_or(b' ')
}

impl Table {
    /// `usual` is the separator that the file's name suggests; its content decides.
    pub fn read(file: &[u8], usual: u8) -> Result<Table, String> {
        let (text, ..) = encoding_rs::UTF_8.decode(file);
        if text.contains('\0') {
            let help = "save text as UTF-8, or give raw bytes another name, such as *.bin";
            return Err(format!("not text: it holds zero bytes\n  help: {help}"));
        }
        let all = (1..).zip(text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')));
        let is_blank = |line: &str| line.trim().is_empty();
        let kept = all.clone().filter(|(_, line)| !is_blank(line) && !is_comment(line.trim()));
        let (numbers, lines): (Vec<usize>, Vec<&str>) = kept.unzip();
        let is_inside = |number: &usize| numbers.first() < Some(number) && Some(number) < numbers.last();
        let blank_line = all.filter(|(_, line)| is_blank(line)).map(|(number, _)| number).find(is_inside);
        let separator = find_separator(&lines, usual);
        let is_free_form = usual == b' ' && matches!(separator, b' ' | b'\t');

        let mut table = Table { is_free_form, blank_line, separator, ..Table::default() };
        let text = lines.join("\n");
        let mut options = ReaderBuilder::new();
        options.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
        let mut empty_line = None;
        for record in options.from_reader(text.as_bytes()).into_records() {
            let record = record.map_err(|error| error.to_string())?;
            let line = numbers[record.position().map_or(0, |position| position.line() as usize - 1)];
            let mut cells: Vec<_> = if separator == b' ' || table.is_free_form {
                record.iter().flat_map(str::split_whitespace).collect()
            } else {
                record.iter().collect()
            };
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            match (cells.is_empty(), empty_line) {
                (true, _) if table.rows.is_empty() => {}
                (true, _) => empty_line = empty_line.or(Some(line)),
                (false, Some(line)) => {
                    return Err(format!("{line}: the row's cells are empty\n  help: fill or delete it"));
                }
                (false, None) => table.add(line, &cells)?,
            }
        }
        table.check_header()?;
        table.read_decimal_commas();
        Ok(table)
    }

    fn add(&mut self, line: usize, cells: &[&str]) -> Result<(), String> {
        if let Some(column) = cells.iter().position(|cell| cell.is_empty()) {
            let help = match (self.rows.is_empty(), column) {
                (true, 0) => "if that column is an index, save without it, as pandas does with `index=False`",
                _ => "write a number there, or `nan`",
            };
            return Err(format!("{line}: column {} is empty\n  help: {help}", column + 1));
        }
        if self.rows.is_empty() && cells.iter().all(|cell| is_label(cell)) {
            self.header = cells.iter().map(|&cell| cell.into()).collect();
        } else {
            self.rows.push(Row { line, cells: cells.len() });
            self.cells.extend(cells);
        }
        Ok(())
    }

    fn check_header(&self) -> Result<(), String> {
        let Some(&Row { line, cells }) = self.rows.first() else {
            return Err("there are no numbers in it".into());
        };
        let names = self.header.len();
        // If spaces separate the columns, a name with a space in it counts as several, so extra names are allowed.
        if names > 0 && !self.is_free_form && (names < cells || names > cells && self.separator != b' ') {
            let help = "name every column or none, and write fractions with a point, not a decimal comma";
            return Err(format!("{line}: there are {cells} cells, but the header above has {names}\n  help: {help}"));
        }
        Ok(())
    }

    /// Whether the first row counts the columns from 0 while every other cell has a decimal point.
    pub fn starts_with_column_numbers(&self) -> bool {
        let ([first, _, ..], []) = (&self.rows[..], &self.header[..]) else { return false };
        let fits = |(index, cell): (usize, &str)| {
            if index < first.cells { cell == index.to_string() } else { cell.contains('.') }
        };
        self.cells.iter().enumerate().all(fits)
    }

    /// Whether each row could be one number with a decimal comma, such as `-1,5`, instead of two integers.
    pub fn may_be_one_column(&self) -> bool {
        let fits = |(index, cell): (usize, &str)| {
            let digits = if index % 2 == 0 { cell.trim_start_matches('-') } else { cell };
            digits.bytes().all(|byte| byte.is_ascii_digit())
        };
        let has_pairs = self.separator == b',' && self.rows.iter().all(|row| row.cells == 2);
        has_pairs && self.header.is_empty() && self.cells.iter().enumerate().all(fits)
    }

    /// Turns decimal commas into points, if no cell has a point and some comma cannot be one between thousands.
    fn read_decimal_commas(&mut self) {
        let is_decimal = |cell: &str| {
            cell.split_once(',').is_some_and(|(whole, fraction)| {
                let whole = whole.trim_start_matches(['-', '+']);
                !fraction.contains(',') && (fraction.len() != 3 || whole.len() > 3 || whole == "0")
            })
        };
        if !self.cells.as_slice().contains('.') && self.cells.iter().any(is_decimal) {
            self.cells = self.cells.iter().map(|cell| cell.replace(',', ".")).collect();
        }
    }

    /// The line and column of cell number `index`.
    pub fn place(&self, mut index: usize) -> String {
        for row in &self.rows {
            if index < row.cells {
                return format!("{}: column {}", row.line, index + 1);
            }
            index -= row.cells;
        }
        String::new()
    }
}

/// A file with `first` cells on its first line, unless that is zero, and `columns` on each of the others.
pub fn write(cells: impl Iterator<Item = String>, first: u64, columns: u64, separator: u8) -> Vec<u8> {
    let mut writer = WriterBuilder::new().flexible(true).delimiter(separator).from_writer(Vec::new());
    let (mut cells, mut width) = (cells.peekable(), if first > 0 { first } else { columns });
    while cells.peek().is_some() {
        writer.write_record(cells.by_ref().take(width as usize)).expect("memory can be written");
        width = columns;
    }
    writer.into_inner().expect("memory can be written")
}
