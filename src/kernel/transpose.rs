//! Matrix transposition, which packs weights and turns NCHW into NHWC and back.
//!
//! It is bound by memory, so the 128-bit shuffles that every target has are fast enough.

use crate::parallel::{Disjoint, blocks};
use crate::simd::transpose_square;
use crate::tensor::LINE;

/// A block of `rows` by `columns`, and the distance between rows on either side.
#[derive(Clone, Copy)]
pub(crate) struct Transposition {
    pub rows: usize,
    pub columns: usize,
    pub from_step: usize,
    pub to_step: usize,
}

impl Transposition {
    #[inline(never)]
    pub fn run(self, from: &[f32], to: Disjoint) {
        let Self { rows, columns, from_step, to_step } = self;
        assert!(rows > 0 && columns > 0 && (rows - 1) * from_step + columns <= from.len());
        let (from, to) = (from.as_ptr(), to.pointer((columns - 1) * to_step + rows));
        let source = |row: usize, column: usize| from.wrapping_add(row * from_step + column);
        let target = |row: usize, column: usize| to.wrapping_add(column * to_step + row);
        // SAFETY: the callers below keep each line of a square inside the reaches that were checked.
        let square = |row: usize, column: usize, [height, width]: [usize; 2]| unsafe {
            let lines = [0, 1, 2, 3]
                .map(|line| source(row + line.min(height - 1), column).cast::<[f32; 4]>().read());
            for (line, values) in transpose_square(lines).into_iter().enumerate().take(width) {
                target(row, column + line).cast::<[f32; 4]>().write(values);
            }
        };
        if rows < 4 || columns < 4 {
            // A short line is read or written as a whole one, running on into the lines after it.
            // Those are written later, so only the last few need care.
            let mut done = [0; 2];
            if columns > 7 && to_step == rows {
                (0..columns - 7).step_by(4).for_each(|column| square(0, column, [rows, 4]));
                done[1] = (columns - 7).next_multiple_of(4);
            } else if rows > 7 && from_step > 0 {
                (0..rows - 7).step_by(4).for_each(|row| square(row, 0, [4, columns]));
                done[0] = (rows - 7).next_multiple_of(4);
            }
            for row in done[0]..rows {
                for column in done[1]..columns {
                    // SAFETY: both reaches were checked above.
                    unsafe { *target(row, column) = *source(row, column) };
                }
            }
            return;
        }
        // Whole cache lines on both sides. The last square of an axis is moved back to be whole.
        for (band, strip) in blocks(0..columns, LINE)
            .flat_map(|strip| blocks(0..rows, LINE).map(move |band| (band, strip.clone())))
        {
            for column in strip.step_by(4).map(|column| column.min(columns - 4)) {
                for row in band.clone().step_by(4).map(|row| row.min(rows - 4)) {
                    square(row, column, [4; 2]);
                }
            }
        }
    }
}
