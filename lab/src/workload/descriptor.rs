//! benchdnn's descriptor of one convolution, such as `g2mb1ic8oc16_ih28kh3ph1n"name*4"`.
//!
//! Keys and their integers come in any order, and `n` takes the rest as the name. Sizes are
//! 64-bit in every build, and are worked on as `i128`, where no product of two overflows.
//! Text outside the grammar is an `Error::Invalid`; other errors are about the shape.

use std::collections::HashMap;

use convlab::{Error, Geometry, Result, Shape};

use super::{Layer, unsupported};
use crate::text;

/// A batch file's options can have one descriptor read hundreds of times.
const MAX_BYTES: usize = 4096;

pub(super) fn read(descriptor: &str) -> Result<Layer> {
    read_with_batch(descriptor, None)
}

pub(super) fn read_with_batch(descriptor: &str, batch: Option<u64>) -> Result<Layer> {
    let invalid =
        |cause| Error::Invalid(format!("bad descriptor '{}': {cause}", text::excerpt(descriptor)));
    let (mut values, label) = split_values(descriptor).map_err(invalid)?;
    values.extend(batch.map(|batch| ("mb".to_owned(), batch.into())));
    let (name, count) = split_count(label).map_err(invalid)?;
    let shape = Problem::new(&values).map_err(invalid)?.shape()?;
    let name = if name.is_empty() { name_by_size(&shape) } else { text::excerpt(name) };
    Ok(Layer { count, ..Layer::new(name, shape) })
}

/// The name in a descriptor, whatever its shape.
pub(super) fn name(descriptor: &str) -> Option<&str> {
    Some(split_count(split_values(descriptor).ok()?.1).ok()?.0)
}

/// Whether text begins as a descriptor does, sound or not: with a key, and then a digit.
pub(super) fn is_attempted(text: &str) -> bool {
    let (key, rest) = split_while(text, |c| c.is_ascii_alphabetic());
    is_key(&key.to_ascii_lowercase()) && rest.starts_with(|c: char| c.is_ascii_digit() || c == '-')
}

fn is_key(key: &str) -> bool {
    matches!(
        key.as_bytes(),
        b"g" | b"mb"
            | b"ic"
            | b"oc"
            | [b'i' | b'o' | b'k' | b's' | b'p' | b'd', b'd' | b'h' | b'w']
    )
}

pub(super) fn write(problem: &str, name: &str, count: u32) -> String {
    // A name that itself looks counted must not be taken for one.
    if count == 1 && !name.contains('*') {
        format!("{problem}n\"{name}\"")
    } else {
        format!("{problem}n\"{name}*{count}\"")
    }
}

pub(super) fn name_by_size(shape: &Shape) -> String {
    let Geometry { input_channels, output_channels, input, kernel, .. } = **shape;
    let [[height, width], [rows, columns]] = [input, kernel];
    format!("{height}x{width}_{input_channels}to{output_channels}_k{rows}x{columns}")
}

/// A result whose error is a breach of the grammar.
type Parsed<T> = std::result::Result<T, String>;
type Values = HashMap<String, i128>;

fn split_values(descriptor: &str) -> Parsed<(Values, &str)> {
    if descriptor.len() > MAX_BYTES {
        return Err(text::too_large(MAX_BYTES as u64).to_string());
    }
    let mut values = Values::new();
    let mut rest = descriptor;
    while !rest.is_empty() && !rest.starts_with(['n', 'N']) {
        let (key, after_key) = split_while(rest, |c| c.is_ascii_alphabetic());
        let (digits, after_value) = split_while(after_key, |c| c.is_ascii_digit());
        let key = key.to_ascii_lowercase();
        if key.is_empty() {
            return Err(format!("a key should begin at '{}'", text::excerpt(rest)));
        } else if !is_key(&key) {
            return Err(format!("unknown key '{}'", text::excerpt(&key)));
        }
        let value: i64 = digits.parse().map_err(|_| match digits {
            "" if after_key.starts_with('-') => format!("{key} is negative"),
            "" => format!("{key} has no value"),
            _ => format!("{key} does not fit 64 bits"),
        })?;
        values.insert(key, value.into());
        rest = after_value.trim_prefix('_');
    }
    Ok((values, rest.get(1..).unwrap_or_default()))
}

fn split_while(text: &str, holds: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !holds(c)).unwrap_or(text.len()))
}

/// A shell takes the quotes away, so a name may come with or without them.
fn split_count(label: &str) -> Parsed<(&str, u32)> {
    let name = match label.strip_prefix('"') {
        Some(quoted) => quoted.strip_suffix('"').ok_or("the name does not end with its quote")?,
        None => label,
    };
    match name.rsplit_once('*') {
        Some((name, digits))
            if !digits.is_empty() && digits.bytes().all(|c| c.is_ascii_digit()) =>
        {
            let count = digits.parse().ok().filter(|count| (1..=Layer::MAX_COUNT).contains(count));
            Ok((name, count.ok_or(format!("the count must be from 1 to {}", Layer::MAX_COUNT))?))
        }
        _ => Ok((name, 1)),
    }
}

/// One axis as it was written.
#[derive(Clone, Copy)]
struct Axis {
    input: i128,
    output: Option<i128>,
    kernel: i128,
    stride: i128,
    /// The gaps between taps: 0 is dense.
    gaps: i128,
    padding: Option<i128>,
}

impl Axis {
    const UNIT: Self =
        Self { input: 1, output: None, kernel: 1, stride: 1, gaps: 0, padding: None };

    fn find(values: &Values, x: char) -> Parsed<Option<Self>> {
        let [input, output, kernel, stride, gaps, padding] =
            ['i', 'o', 'k', 's', 'd', 'p'].map(|key| values.get(&format!("{key}{x}")).copied());
        let positive = |value: Option<i128>| value.filter(|&value| value > 0);
        let stride = stride.unwrap_or(1);
        if stride == 1 && [input, output, kernel, gaps, padding].map(positive) == [None; 5] {
            return Ok(None);
        }
        let required = |value, key| positive(value).ok_or(format!("{key}{x} is missing or 0"));
        Ok(Some(Self {
            input: required(input, 'i')?,
            output: positive(output),
            kernel: required(kernel, 'k')?,
            stride: required(Some(stride), 's')?,
            gaps: gaps.unwrap_or(0),
            padding,
        }))
    }

    /// The padding before and after the input. The descriptor implies the second by its output.
    fn paddings(&self, x: char) -> Result<[i128; 2]> {
        let Self { input, kernel, stride, gaps, .. } = *self;
        let extent = (kernel - 1) * (gaps + 1) + 1;
        let given = self.padding.unwrap_or(0);
        // The division truncates towards zero, as benchdnn's does.
        let output = self.output.unwrap_or((input - extent + 2 * given) / stride + 1);
        if output < 1 {
            let padded = input + 2 * given;
            let cause = format!("k{x} spans {extent}, but i{x} with its padding is only {padded}");
            return Err(Error::Shape(cause));
        }
        let both = (output - 1) * stride + extent - input;
        let before = if self.output.is_some() { self.padding.unwrap_or(both / 2) } else { given };
        let after = both - before;
        if before < 0 || after + stride <= 0 {
            let cause =
                format!("o{x}{output} is too small for i{x}{input}, or needs negative padding");
            return Err(Error::Shape(cause));
        }
        // Less than no padding only leaves the end of the input unread. Where the same padding on
        // both sides gives the same output, that is what the network had.
        Ok([before, if (after..after + stride).contains(&before) { before } else { after.max(0) }])
    }

    fn is_unit(&self) -> bool {
        self.input == 1 && self.kernel == 1 && self.paddings('d') == Ok([0, 0])
    }
}

/// A descriptor that obeys the grammar.
struct Problem {
    /// Batch, groups, input channels, output channels.
    counts: [i128; 4],
    axes: Vec<(char, Axis)>,
}

impl Problem {
    fn new(values: &Values) -> Parsed<Self> {
        let value = |key: &str, default| {
            values.get(key).copied().or(default).ok_or(format!("{key} is missing"))
        };
        let counts =
            [value("mb", Some(2))?, value("g", Some(1))?, value("ic", None)?, value("oc", None)?];
        let axes =
            match [Axis::find(values, 'd')?, Axis::find(values, 'h')?, Axis::find(values, 'w')?] {
                [None, None, Some(w)] => vec![('w', w)],
                [None, Some(h), w] => vec![('h', h), ('w', w.unwrap_or(h))],
                [Some(d), None, None] => vec![('d', d), ('h', d), ('w', d)],
                [Some(d), Some(h), Some(w)] => vec![('d', d), ('h', h), ('w', w)],
                [Some(_), ..] => return Err("the d axis needs both h and w, or neither".to_owned()),
                [None, None, None] => return Err("it has no axis: give ih and kh".to_owned()),
            };
        Ok(Self { counts, axes })
    }

    fn shape(mut self) -> Result<Shape> {
        if self.axes.len() == 3 {
            let unit = self.axes.iter().position(|(_, axis)| axis.is_unit());
            self.axes.remove(unit.ok_or_else(|| unsupported("3-D"))?);
        } else if self.axes.len() == 1 {
            self.axes.insert(0, ('h', Axis::UNIT));
        }
        let [(y, h), (x, w)] = [self.axes[0], self.axes[1]];
        let [[top, bottom], [left, right]] = [h.paddings(y)?, w.paddings(x)?];
        let [batch, groups, input_channels, output_channels] = sizes(self.counts)?;
        Shape::new(Geometry {
            batch,
            groups,
            input_channels,
            output_channels,
            input: sizes([h.input, w.input])?,
            kernel: sizes([h.kernel, w.kernel])?,
            stride: sizes([h.stride, w.stride])?,
            dilation: sizes([h.gaps + 1, w.gaps + 1])?,
            padding: sizes([top, left, bottom, right])?,
        })
    }
}

pub(super) fn sizes<const N: usize>(values: [i128; N]) -> Result<[usize; N]> {
    match values.iter().find(|&&value| usize::try_from(value).is_err()) {
        Some(value) => Err(Error::Shape(format!(
            "the size {value} is too large for {}-bit memory",
            usize::BITS
        ))),
        None => Ok(values.map(|value| value as usize)),
    }
}
