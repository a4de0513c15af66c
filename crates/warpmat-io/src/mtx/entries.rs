//! The entries, parsed on all cores.

use super::header::{Banner, Field, Symmetry};
use crate::array::from_column_major;
use crate::error::{Mentions, counted, quote, refuse};
use crate::input::refuse_undecoded;
use crate::number::cannot_hold;
use crate::text::cells::{Cell, Separator};
use crate::text::dialect::Dialect;
use crate::text::lines::Line;
use crate::text::numerals::Numerals;
use crate::text::{Block, Text};
use crate::{Array, Error, Note, Number, Result, Shape, memory};

pub(crate) fn read<T: Number>(
    mut text: Text,
    banner: Banner,
    notes: &mut Vec<Note>,
) -> Result<Array<T>> {
    let sample = text.sample()?;
    let Some(line) = sample.first() else {
        return Err(Error::invalid("the size line is missing").at_line(text.last_line()));
    };
    let size_line = line.number;
    let (shape, promised) = banner
        .size(line)
        .map_err(|error| error.at_line(size_line))?;
    let mut all = Entries::<T>::new(banner, shape);
    all.reserve(promised, text.size)
        .map_err(|error| error.at_line(size_line))?;
    text.skip_to(size_line + 1)?;
    text.parse_blocks(
        |block| Entries::<T>::parse(block, banner, shape, usize::MAX),
        |block, part| {
            let room = promised as usize - all.values.len();
            if part.values.len() > room {
                // Once more, to find the line that holds one entry too many.
                let line = Entries::<T>::parse(block, banner, shape, room)?.last_line;
                let cause = format!(
                    "there are more entries than the {promised} that line {size_line} gives"
                );
                return Err(Error::invalid(cause).at_line(line));
            }
            all.rows.extend(part.rows);
            all.cols.extend(part.cols);
            all.values.extend(part.values);
            all.mentions.merge(part.mentions);
            Ok(())
        },
    )?;
    if (all.values.len() as u128) < promised {
        let found = all.values.len();
        let cause = format!(
            "the file ends after {found} of the {promised} entries that line {size_line} gives"
        );
        return Err(Error::cut_short(cause).at_line(text.last_line()));
    }
    notes.extend(std::mem::take(&mut all.mentions).into_notes());
    if banner.is_coordinate {
        all.into_sparse()
    } else {
        all.into_dense()
    }
}

struct Entries<T> {
    banner: Banner,
    shape: Shape,
    rows: Vec<u32>,
    cols: Vec<u32>,
    values: Vec<T>,
    last_line: usize,
    mentions: Mentions,
}

fn past_blanks(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes[at], b' ' | b'\t') {
        at += 1;
    }
    at
}

impl<T: Number> Entries<T> {
    fn new(banner: Banner, shape: Shape) -> Self {
        Self {
            banner,
            shape,
            rows: Vec::new(),
            cols: Vec::new(),
            values: Vec::new(),
            last_line: 0,
            mentions: Mentions::default(),
        }
    }

    fn reserve(&mut self, entries: u128, file_size: Option<u64>) -> Result<()> {
        // A short file is read to its end, for an error that says how many entries it has.
        if let Some(size) = file_size.filter(|&size| entries > u128::from(size).max(1 << 16)) {
            let cause = format!(
                "the size line gives {entries} entries, but the file has only {size} bytes"
            );
            return Err(Error::cut_short(cause));
        }
        let what = format!("a matrix of {entries} entries");
        let mirrored = entries.saturating_mul(if self.banner.symmetry == Symmetry::General {
            1
        } else {
            2
        });
        // A coordinate has two indices beside its value; an array is copied into row order.
        let extra = if self.banner.is_coordinate {
            8
        } else {
            size_of::<T>()
        };
        memory::ensure_memory(
            mirrored.saturating_mul((size_of::<T>() + extra) as u128),
            &what,
        )?;
        if self.banner.is_coordinate {
            self.rows = memory::with_room(mirrored, &what)?;
            self.cols = memory::with_room(mirrored, &what)?;
        }
        self.values = memory::with_room(mirrored, &what)?;
        Ok(())
    }

    /// Parses a block, up to the line that brings more than `most` entries.
    fn parse(block: &Block, banner: Banner, shape: Shape, most: usize) -> Result<Self> {
        let mut entries = Self::new(banner, shape);
        let count = memchr::memchr_iter(b'\n', &block.bytes).count();
        entries.values.reserve(count);
        if banner.is_coordinate {
            entries.rows.reserve(count);
            entries.cols.reserve(count);
        }
        let mut numerals = Numerals::new(Dialect::PLAIN);
        let mut lines = block.all_lines();
        while !lines.rest.is_empty() && entries.values.len() <= most {
            entries.last_line = lines.number;
            if let Some(length) = entries.plain_line(lines.rest) {
                lines.advance(length);
            } else if let Some(line) = lines.next().filter(|line| line.has_content) {
                entries
                    .any_line(&line, &mut numerals)
                    .map_err(|error| error.at_line(line.number))?;
            }
        }
        entries.mentions = numerals.mentions;
        Ok(entries)
    }

    /// The fast way through an ordinary line. Gives its length, or `None` with nothing added.
    #[inline]
    fn plain_line(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = past_blanks(bytes, 0);
        let mut place = [0; 2];
        if self.banner.is_coordinate {
            for (index, end) in place.iter_mut().zip([self.shape.rows(), self.shape.cols()]) {
                let (start, mut number) = (at, 0u64);
                while bytes[at].is_ascii_digit() && at - start < 10 {
                    number = number * 10 + u64::from(bytes[at] - b'0');
                    at += 1;
                }
                if number == 0 || number > end as u64 || !bytes[at].is_ascii_whitespace() {
                    return None;
                }
                *index = number as u32 - 1;
                at = past_blanks(bytes, at);
            }
        }
        let (value, length) = match self.banner.field {
            Field::Pattern => (T::holding(1.0)?, 0),
            _ => T::parse_prefix(&bytes[at..])?,
        };
        at = past_blanks(bytes, at + length);
        (bytes[at] == b'\n' && self.push(place, value).is_ok()).then_some(at + 1)
    }

    fn any_line(&mut self, line: &Line, numerals: &mut Numerals) -> Result<()> {
        refuse_undecoded(&line.text)?;
        let mut cells = Separator::AnyBlank.split(&line.text);
        if !self.banner.is_coordinate {
            return (1..).zip(cells).try_for_each(|(column, cell)| {
                memory::grow(&mut self.values, 1, "one very long line")?;
                self.push([0; 2], value(&cell, line, column, numerals)?)
            });
        }
        let is_pattern = self.banner.field == Field::Pattern;
        let count = Separator::AnyBlank.split(&line.text).count();
        if count != 3 - usize::from(is_pattern) {
            let wanted = if is_pattern {
                "a row and a column"
            } else {
                "a row, a column and a value"
            };
            refuse!(
                "an entry should be {wanted}, but {} has {}",
                quote(line.text.trim()),
                counted(count, "field")
            );
        }
        let mut next = || cells.next().unwrap_or_default();
        let place = [
            index(&next(), "row", self.shape.rows())?,
            index(&next(), "column", self.shape.cols())?,
        ];
        let cell = if is_pattern { Cell::bare("1") } else { next() };
        self.push(place, value(&cell, line, 3, numerals)?)
    }

    #[inline]
    fn push(&mut self, [row, col]: [u32; 2], value: T) -> Result<()> {
        let wide = value.to_f64();
        if self.banner.field == Field::Integer && wide as i64 as f64 != wide && wide.fract() != 0.0
        {
            refuse!("the banner says `integer`, but this value is {wide}");
        }
        if self.banner.is_coordinate {
            if self.banner.symmetry == Symmetry::Skew && row == col && wide != 0.0 {
                refuse!(
                    "the diagonal of a skew-symmetric matrix is zero, but this value is {wide}"
                );
            }
            self.rows.push(row);
            self.cols.push(col);
        }
        self.values.push(value);
        Ok(())
    }

    /// What stands across the diagonal from `value`.
    fn mirrored(&self, value: T) -> Result<T> {
        if self.banner.symmetry != Symmetry::Skew {
            return Ok(value);
        }
        if let Some(whole) = value.integer() {
            return T::holding_whole(-whole).ok_or_else(|| cannot_hold::<T>(&(-whole).to_string()));
        }
        let negated = 0.0 - value.to_f64();
        T::holding(negated).ok_or_else(|| cannot_hold::<T>(&negated.to_text()))
    }

    fn into_dense(self) -> Result<Array<T>> {
        if self.banner.symmetry == Symmetry::General {
            return from_column_major(self.shape, self.values);
        }
        let side = self.shape.rows();
        let below = usize::from(self.banner.symmetry == Symmetry::Skew);
        let mut dense = memory::zeros(self.shape.entries(), "this matrix")?;
        let places = (0..side).flat_map(|col| (col + below..side).map(move |row| (row, col)));
        for ((row, col), &value) in places.zip(&self.values) {
            dense[col * side + row] = self.mirrored(value)?;
            dense[row * side + col] = value;
        }
        Array::dense(self.shape, dense)
    }

    fn into_sparse(mut self) -> Result<Array<T>> {
        if self.banner.symmetry != Symmetry::General {
            self.refuse_both_halves()?;
            for at in 0..self.values.len() {
                let (row, col) = (self.rows[at], self.cols[at]);
                if row != col {
                    self.rows.push(col);
                    self.cols.push(row);
                    self.values.push(self.mirrored(self.values[at])?);
                }
            }
        }
        let magnitudes = self.values.iter().map(|value| value.to_f64().abs());
        let may_round = self.banner.field == Field::Integer
            && magnitudes.sum::<f64>() >= (1u64 << f64::MANTISSA_DIGITS) as f64;
        let array = Array::sparse(self.shape, self.rows, self.cols, self.values)?;
        if !may_round {
            return Ok(array);
        }
        // The choice of a type goes by the values, so it has to see the duplicates' sums.
        array.summed(whole::<T>)
    }

    /// Mirroring a file that lists both halves would double its entries.
    fn refuse_both_halves(&self) -> Result<()> {
        let places = || self.rows.iter().copied().zip(self.cols.iter().copied());
        if !places().any(|(row, col)| row < col) || !places().any(|(row, col)| row > col) {
            return Ok(());
        }
        let mut upper: Vec<_> = places().filter(|(row, col)| row < col).collect();
        upper.sort_unstable();
        let twice = places().find(|&(row, col)| upper.binary_search(&(col, row)).is_ok());
        twice.map_or(Ok(()), |(row, col)| {
            let (row, col) = (row + 1, col + 1);
            let cause = format!(
                "the banner says symmetric, but both `{row} {col}` and `{col} {row}` are listed"
            );
            Err(Error::invalid(cause)
                .help("if the file holds both halves, change the banner to `general`"))
        })
    }
}

/// A value of an `integer` file, unless it is so large that a sum of such might overflow i128.
fn whole<T: Number>(value: T) -> Option<i128> {
    let wide = value.to_f64();
    let of_float = (wide.abs() < 1e27).then_some(wide as i128);
    value.integer().or(of_float)
}

fn value<T: Number>(cell: &Cell, line: &Line, column: usize, numerals: &mut Numerals) -> Result<T> {
    if cell.text.contains(',') {
        let cause = format!(
            "{} has a comma, which no Matrix Market number may",
            quote(&cell.text)
        );
        return Err(
            Error::invalid(cause).help("write a decimal point, and no thousands separators")
        );
    }
    numerals.read(cell, line.number, column)
}

fn index(cell: &Cell, axis: &str, end: usize) -> Result<u32> {
    match cell
        .text
        .parse::<f64>()
        .ok()
        .filter(|index| index.fract() == 0.0)
    {
        Some(0.0) => Err(Error::invalid(format!("the {axis} index is 0"))
            .help("Matrix Market indices count from 1")),
        Some(index) if (1.0..=end as f64).contains(&index) => Ok(index as u32 - 1),
        Some(_) => refuse!(
            "the {axis} index {} is outside 1 to {end}",
            quote(&cell.text)
        ),
        None => refuse!(
            "the {axis} index {} is not a whole number",
            quote(&cell.text)
        ),
    }
}
