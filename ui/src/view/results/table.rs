//! The sortable table of layers. It drops its least important columns until the rest fit.

use std::cmp::Ordering;

use convlab_lab::convlab::ERROR_LIMIT;
use convlab_lab::{Measurement, text};
use eframe::egui::style::ScrollAnimation;
use eframe::egui::{Button, Label, Rect, RichText, Ui};

use super::memo::memo;
use super::sheet::Sheet;
use crate::selection::Selection;
use crate::theme::Palette;
use crate::view::input;
use crate::{widgets, words};

/// Those with a number show that side of the sheet.
#[derive(Clone, Copy, Default, PartialEq)]
enum Column {
    #[default]
    Number,
    Name,
    Time(usize),
    Logged,
    Ratio,
    Spread,
    Rate(usize),
    Peak(usize),
    Error,
    Config,
}

use Column::*;

/// The frame of a selection, and the two in which its details appear and find their height.
const FRAMES_TO_SETTLE: u8 = 3;

const ONE_RUN: &[Column] =
    &[Number, Name, Time(0), Logged, Rate(0), Spread, Peak(0), Error, Config];
const TWO_RUNS: &[Column] =
    &[Number, Name, Time(0), Time(1), Ratio, Error, Rate(0), Rate(1), Peak(0), Peak(1)];

#[derive(Clone, Copy, Default, PartialEq)]
struct Sort {
    column: Column,
    descending: bool,
}

#[derive(Default)]
pub struct State {
    sort: Sort,
    /// For how many more frames the page follows a row that was selected here, and not in a chart.
    follows: u8,
}

enum Value<'a> {
    Text(&'a str),
    Quantity(Option<f64>),
}

impl Column {
    fn is_text(self) -> bool {
        matches!(self, Name | Config)
    }

    /// The least. Columns share what is left over.
    fn width(self, sheet: &Sheet) -> f32 {
        let prefix = if sheet.sides.len() > 1 { 50.0 } else { 0.0 };
        match self {
            Number => 10.0 + 8.0 * sheet.rows.len().max(10).ilog10() as f32,
            Name => 84.0,
            Time(_) | Logged => 60.0,
            Ratio | Spread | Error => 56.0,
            Rate(_) => 64.0 + prefix,
            Peak(_) => 44.0 + prefix,
            Config => 220.0,
        }
    }

    fn heading(self, sheet: &Sheet) -> (String, &'static str) {
        let of = |side: usize, alone: &str, paired: &str| match sheet.sides.len() {
            1 => alone.to_owned(),
            _ => format!("{} {paired}", sheet.sides[side].label).trim_end().to_owned(),
        };
        match self {
            Number => ("#".into(), "The layer's place in the network and in the chart"),
            Name => ("Layer".into(), "Its name, and how often it occurs"),
            Time(side) => (of(side, "Time", ""), "The median time of one run"),
            Logged => ("In the log".into(), "The median time in the log that the layer came from"),
            Ratio => (
                "Ratio".into(),
                "The second time over the first. ≈ marks a difference within the noise.",
            ),
            Spread => ("Spread".into(), "Half the interquartile range of the time"),
            Rate(side) => {
                (of(side, "GFLOP/s", "GFLOP/s"), "The direct algorithm's operations over the time")
            }
            Peak(side) => {
                (of(side, "Peak", "peak"), "The rate as a share of the measured FMA peak")
            }
            Error => ("Error".into(), "The relative L2 error against an f64 reference"),
            Config => ("Config".into(), "The algorithm, kernel, blocking and threads that ran"),
        }
    }

    fn value<'a>(self, sheet: &Sheet<'a>, index: usize) -> Value<'a> {
        let row = &sheet.rows[index];
        Value::Quantity(match self {
            Name => return Value::Text(&row.layer.name),
            Config => return Value::Text(&row.layer.config),
            Number => Some((index + 1) as f64),
            Time(side) => row.sides[side].map(|it| it.seconds),
            Logged => row.layer.logged_seconds(),
            Ratio => row.ratio.map(|ratio| ratio.value),
            Spread => Some(100.0 * row.layer.spread),
            Rate(side) => row.sides[side].map(|it| it.gflops),
            Peak(side) => {
                row.sides[side].and_then(|it| sheet.sides[side].percent_of_peak(it.gflops))
            }
            Error => Measurement::worst_error(row.sides.into_iter().flatten()),
        })
    }

    fn cell(self, sheet: &Sheet, index: usize, palette: &Palette) -> RichText {
        let row = &sheet.rows[index];
        let weak = |text: String| RichText::new(text).weak();
        match (self, self.value(sheet, index)) {
            (Name, Value::Text(name)) => words::counted_name(name, row.layer.count).into(),
            (_, Value::Text(text)) => weak(text::printable(text)),
            (_, Value::Quantity(None)) => weak("–".into()),
            (_, Value::Quantity(Some(value))) => match self {
                Time(_) | Logged => text::seconds(value).into(),
                Ratio if row.ratio.is_some_and(|it| it.is_noise()) => {
                    weak(format!("≈ {value:.2}×"))
                }
                Ratio => widgets::strong(format!("{value:.2}×")),
                Spread => weak(format!("± {value:.1}%")),
                Rate(_) => text::number(value).into(),
                Peak(_) => format!("{value:.0}%").into(),
                Error if value > ERROR_LIMIT => {
                    widgets::strong(text::error(value)).color(palette.error)
                }
                Error => weak(text::error(value)),
                Number | Name | Config => weak(value.to_string()),
            },
        }
    }
}

impl Sort {
    /// The sheet's rows in this order. Those without a value come last.
    fn rows(&self, sheet: &Sheet) -> Vec<usize> {
        let directed = |order: Ordering| if self.descending { order.reverse() } else { order };
        let mut rows: Vec<usize> = (0..sheet.rows.len()).collect();
        rows.sort_by(|&one, &other| match [one, other].map(|row| self.column.value(sheet, row)) {
            [Value::Text(one), Value::Text(other)] => directed(one.cmp(other)),
            [Value::Quantity(Some(one)), Value::Quantity(Some(other))] => {
                directed(one.total_cmp(&other))
            }
            values => {
                let [one, other] = values.map(|value| matches!(value, Value::Quantity(None)));
                one.cmp(&other)
            }
        });
        rows
    }

    fn header(&mut self, ui: &mut Ui, column: Column, sheet: &Sheet) {
        let (title, help) = column.heading(sheet);
        let text = match (self.column == column && column != Number, self.descending) {
            (true, true) => widgets::caption(format!("{title} ↓")).color(Palette::of(ui).text),
            (true, false) => widgets::caption(format!("{title} ↑")).color(Palette::of(ui).text),
            (false, _) => widgets::caption(&title),
        };
        let button =
            ui.add(Button::new(text).frame(false)).accessible_name(format!("Sort by {title}"));
        if button.on_hover_text(help).clicked() {
            // The largest numbers are what a first click looks for.
            let first = !column.is_text() && column != Number;
            *self = Self {
                column,
                descending: if self.column == column { !self.descending } else { first },
            };
        }
    }
}

/// Fills `room` and scrolls by itself, or scrolls with the page where that is too little.
pub fn show(ui: &mut Ui, sheet: &Sheet, room: f32, state: &mut State, selection: &mut Selection) {
    let State { sort, follows } = state;
    let palette = Palette::of(ui);
    let mut all = Vec::from(if sheet.sides.len() == 1 { ONE_RUN } else { TWO_RUNS });
    let has_log = sheet.rows.iter().any(|row| row.layer.logged_seconds().is_some());
    all.retain(|&column| match column {
        Logged => has_log,
        Peak(side) => sheet.sides[side].run.peak.is_some(),
        _ => true,
    });
    if !all.contains(&sort.column) {
        *sort = Sort::default();
    }
    let mut left = ui.available_width() - widgets::TABLE_MARGINS;
    let fits = |column: &&Column| {
        let rest = left - column.width(sheet) - 2.0 * f32::from(widgets::CELL_MARGIN);
        if rest >= 0.0 {
            left = rest;
        }
        rest >= 0.0
    };
    let columns: Vec<Column> = all.iter().take_while(fits).copied().collect();

    let stretch = |column: &Column| match column {
        Number => 0.0,
        Name => 7.0,
        Config => 20.0,
        _ => 1.0,
    };
    let spare = left / columns.iter().map(stretch).sum::<f32>();

    let rows = memo(ui, (sheet.version.clone(), *sort), || sort.rows(sheet));
    let place = |selection: &Selection| {
        selection.position(&sheet.rows).and_then(|index| rows.iter().position(|&row| row == index))
    };
    if let Some(target) = input::arrow_target(ui, place(selection), rows.len()) {
        selection.select(&sheet.rows, rows[target]);
        *follows = FRAMES_TO_SETTLE;
    }
    let selected = place(selection);
    let reveal = std::mem::take(&mut selection.reveal).then_some(selected).flatten();
    let aligned = |ui: &mut Ui, column: Column, add: &mut dyn FnMut(&mut Ui)| {
        if column.is_text() { add(ui) } else { widgets::right(ui, add) }
    };
    let height = (room >= 120.0).then_some(room);
    let table_top = ui.cursor().top();
    widgets::table(ui, (all.len(), columns.len()), height, reveal, |table| {
        let table = columns.iter().fold(table, |table, column| {
            let width = (column.width(sheet) + spare * stretch(column)).floor();
            table.column(egui_extras::Column::exact(width).clip(true))
        });
        let table = table.header(widgets::ROW_HEIGHT, |mut header| {
            for &column in &columns {
                header.col(|ui| aligned(ui, column, &mut |ui| sort.header(ui, column, sheet)));
            }
        });
        table.body(|body| {
            body.rows(widgets::ROW_HEIGHT, rows.len(), |mut row| {
                let index = rows[row.index()];
                row.set_selected(selected == Some(row.index()));
                for &column in &columns {
                    let label = || Label::new(column.cell(sheet, index, palette)).truncate();
                    row.col(|ui| aligned(ui, column, &mut |ui| drop(ui.add(label()))));
                }
                if row.response().clicked() {
                    selection.select(&sheet.rows, index);
                    *follows = FRAMES_TO_SETTLE;
                }
            });
        });
    });
    if let Some(row) = selected.filter(|_| *follows > 0 && height.is_none()) {
        // The details may just have covered the row, or an arrow key has moved past the edge.
        let top = table_top + widgets::ROW_HEIGHT * (row + 1) as f32;
        let heights = top..=top + widgets::ROW_HEIGHT + widgets::TABLE_MARGINS;
        let area = Rect::from_x_y_ranges(ui.max_rect().x_range(), heights);
        ui.scroll_to_rect_animation(area, None, ScrollAnimation::none());
    }
    if *follows > 0 {
        *follows -= 1;
        ui.request_repaint();
    }
}
