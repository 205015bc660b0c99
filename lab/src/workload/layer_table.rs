//! ConvLIB's layer tables: ten whole numbers a row, as in its cnn/ folder or as a spreadsheet
//! saves them. They have no stride or padding, so both are inferred from the sizes.

use convlab::{Error, Result};

use super::{Layer, Workload, at_line, descriptor, numbered_lines};
use crate::text;

/// Layer id, output channels, output width and height, batch, kernel height and width, input
/// channels, input width and height.
const COLUMNS: [&str; 10] = ["l", "kn", "wo", "ho", "t", "kh", "kw", "ci", "wi", "hi"];
/// Far more than any table has columns. The rest of a line is not looked at.
const MAX_CELLS: usize = 1000;
/// In a row's first cell, these would pass for the start of a comment.
const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

/// Whether a row of numbers comes before anything that belongs in a batch file.
pub(super) fn is_table(text: &str) -> bool {
    let is_option = |word: &str| word.starts_with("--") && word.contains('=');
    let lines = numbered_lines(text).map(|(line, _)| line.trim_start());
    lines
        .filter(|line| !begins_with(line, "#"))
        .take_while(|line| !descriptor::is_attempted(line) && !line.split(' ').any(is_option))
        .any(|line| is_row(&cells(line)))
}

pub(super) fn read(text: &str) -> Result<Workload> {
    let mut workload = Workload::default();
    let mut columns = Columns { places: std::array::from_fn(|place| place), width: COLUMNS.len() };
    for (line, number) in numbered_lines(text) {
        // ConvLIB's header is a comment, and its `#l` may have been moved to another column.
        let named = Columns::named_in(&cells(&line.replace('#', "")))
            .map_err(|error| at_line(number, error))?;
        let cells = cells(line);
        if let Some(named) = named {
            columns = named;
        } else if let Some(error) = SPREADSHEET_ERRORS.into_iter().find(|it| begins_with(line, it))
        {
            return Err(at_line(number, format!("{error} is a spreadsheet's error, not a number")));
        } else if begins_with(line, "#") || cells.is_empty() {
            continue;
        } else if is_row(&cells) || workload.len() > 0 {
            // Whatever else stands above the first row is a title.
            let added = columns.descriptor(&cells).and_then(|(id, problem)| {
                let id = whole_number(id).map_or_else(|| text::excerpt(id), |id| id.to_string());
                let layer = descriptor::read(&problem);
                let source = descriptor::write(&problem, &id, 1);
                workload.add_read(source, layer.map(|it| Layer::new(id, it.shape)))
            });
            added.map_err(|error| at_line(number, error))?;
        }
    }
    Ok(workload)
}

fn begins_with(line: &str, start: &str) -> bool {
    line.trim_start().trim_start_matches('"').starts_with(start)
}

/// A row with a slip in it is still a row, so that it is refused and not taken for a title.
fn is_row(cells: &[&str]) -> bool {
    let is_number = |cell: &&&str| cell.starts_with(|c: char| c.is_ascii_digit());
    let numbers = cells.iter().filter(is_number).count();
    numbers >= COLUMNS.len() / 2 || (numbers > 1 && numbers == cells.len())
}

/// A line's cells, without empty ones at either end and without a comment after them.
fn cells(line: &str) -> Vec<&str> {
    let line = line.split('#').next().unwrap_or_default().trim();
    // Where semicolons or tabs separate, a comma is part of a number.
    let separator = [';', '\t', '|', ','].into_iter().find(|&it| line.contains(it));
    let mut quoted = false;
    let cells: &mut dyn Iterator<Item = &str> = match separator {
        // A quoted cell may end in a space.
        None | Some('\t') => &mut line.split_whitespace().filter(|&word| word != "\""),
        Some(separator) => &mut line.split(move |c| {
            quoted ^= c == '"';
            c == separator && !quoted
        }),
    };
    let cells = cells.map(|cell| cell.trim().trim_matches('"').trim());
    let mut cells = Vec::from_iter(cells.skip_while(|cell| cell.is_empty()).take(MAX_CELLS));
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

/// Where each of [`COLUMNS`] is in a row.
struct Columns {
    places: [usize; COLUMNS.len()],
    width: usize,
}

impl Columns {
    /// A line with only most of the names is a title, unless it gives them another order.
    fn named_in(header: &[&str]) -> Result<Option<Self>> {
        let places =
            COLUMNS.map(|name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
        let found = Vec::from_iter(places.into_iter().flatten());
        match places.iter().position(Option::is_none) {
            Some(missing) if found.len() > COLUMNS.len() / 2 && !found.is_sorted() => {
                Err(Error::Invalid(format!(
                    "the header puts the columns in an order of its own, but lacks '{}'",
                    COLUMNS[missing]
                )))
            }
            _ => Ok(found.try_into().ok().map(|places| Self { places, width: header.len() })),
        }
    }

    /// A row's id, and its descriptor.
    fn descriptor<'a>(&self, cells: &[&'a str]) -> Result<(&'a str, String)> {
        if cells.len() > self.width || self.places.iter().any(|&place| place >= cells.len()) {
            let (found, names) = (text::count(cells.len(), "cell"), COLUMNS.join(" "));
            return Err(Error::Invalid(match self.width {
                10 => format!("{found}, but a ConvLIB layer has ten: {names}"),
                width => format!("{found}, but the header has {width}"),
            }));
        }
        let mut sizes = [0; COLUMNS.len()];
        for ((size, place), name) in sizes.iter_mut().zip(self.places).zip(COLUMNS).skip(1) {
            *size = whole_number(cells[place]).ok_or_else(|| {
                let cell = text::excerpt(cells[place]);
                Error::Invalid(format!(
                    "{name} is '{cell}': give a whole number from 1, in plain digits"
                ))
            })?;
        }
        let [_, kn, wo, ho, t, kh, kw, ci, wi, hi] = sizes;
        let [h, w] = [axis('h', hi, ho, kh), axis('w', wi, wo, kw)];
        Ok((cells[self.places[0]], format!("mb{t}_ic{ci}oc{kn}_{h}_{w}")))
    }
}

/// A spreadsheet may add one or two decimals. Three would be mistaken for thousands.
fn whole_number(cell: &str) -> Option<u64> {
    let (digits, decimals) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
    let number: u32 = digits.parse().ok()?;
    (number > 0 && ["", "0", "00"].contains(&decimals)).then_some(number.into())
}

fn axis(x: char, input: u64, output: u64, kernel: u64) -> String {
    let stride = ((input + output / 2) / output).max(1);
    let half = kernel / 2;
    let sizes = format!("i{x}{input}o{x}{output}k{x}{kernel}s{x}{stride}");
    // Without its padding, a descriptor gets the one that the output needs.
    let fits = (input + 2 * half - kernel) / stride + 1 == output;
    if fits { format!("{sizes}p{x}{half}") } else { sizes }
}
