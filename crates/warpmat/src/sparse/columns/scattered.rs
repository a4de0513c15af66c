//! The CPU's transpose of a large matrix whose neighbouring entries lie in columns far apart. To put
//! each straight in its place would miss the cache three times, so they pass through buckets of columns.

use std::ops::Range;

use crate::device::host::{memory, pool};
use crate::sparse::compressed::{Compressed, map_bands};
use crate::sparse::offsets::Offsets;
use crate::{Result, Scalar};

/// So many buckets can be written to at once from the cache.
const BUCKETS: usize = 256;
/// With fewer entries, the whole result stays in the cache.
const FEWEST_ENTRIES: usize = 1 << 20;

/// Room for the entries of one bucket, or for those that one band of rows brings to it.
struct Run<'a, T> {
    /// Counted from the bucket's first column.
    cols: &'a mut [u16],
    rows: &'a mut [u32],
    values: &'a mut [T],
}

impl<'a, T> Run<'a, T> {
    fn split(self, lengths: impl Iterator<Item = usize> + Clone) -> impl Iterator<Item = Self> {
        let cols = pool::split_runs(self.cols, lengths.clone());
        let rows = pool::split_runs(self.rows, lengths.clone());
        (cols.into_iter().zip(rows))
            .zip(pool::split_runs(self.values, lengths))
            .map(|((cols, rows), values)| Self { cols, rows, values })
    }
}

impl<T: Scalar> Compressed<T> {
    /// Whether, in a few samples, most entries are far from every other column of their sample.
    pub(super) fn is_scattered(&self) -> bool {
        const SAMPLES: usize = 4;
        const SAMPLE: usize = 4096;
        let cache_lines = |sample: usize| {
            let columns = &self.columns[self.len() / (SAMPLES + 1) * sample..][..SAMPLE];
            let mut lines = Vec::from_iter(columns.iter().map(|col| col / 16));
            lines.sort_unstable();
            lines.dedup();
            lines.len()
        };
        self.len() >= FEWEST_ENTRIES
            && (1..=SAMPLES).map(cache_lines).sum::<usize>() > SAMPLES * SAMPLE / 2
    }

    pub(super) fn transposed_in_buckets(&self) -> Result<Self> {
        let width = (self.cols.div_ceil(BUCKETS).next_power_of_two()).min(1 << u16::BITS);
        let (shift, buckets) = (width.ilog2(), self.cols.div_ceil(width));
        let bands = self.offsets.bands(1);
        let counts = map_bands(bands.clone(), |rows| {
            let mut counts = vec![0; buckets];
            (self.run(rows).columns.iter()).for_each(|&col| counts[col as usize >> shift] += 1);
            Ok(counts)
        })?;
        let shares = |bucket: usize| counts.iter().map(move |band| band[bucket]);
        let sizes = (0..buckets).map(|bucket| shares(bucket).sum());

        // A bucket that is being sorted is copied, and one may hold nearly every entry.
        memory::check(Self::bytes_for(2 * self.cols, 2 * self.len()) + 2 * self.len() as u128)?;
        let mut lengths = memory::zeroed::<u32>(self.cols)?;
        let mut cols = memory::zeroed(self.len())?;
        let (mut rows, mut values) = (memory::zeroed(self.len())?, memory::zeroed(self.len())?);
        let all = Run {
            cols: &mut cols,
            rows: &mut rows,
            values: &mut values,
        };
        let mut whole = Vec::from_iter(all.split(sizes));
        let mut parts = Vec::from_iter(bands.into_iter().map(|rows| (rows, Vec::new())));
        for (bucket, Run { cols, rows, values }) in whole.iter_mut().enumerate() {
            let runs = Run { cols, rows, values }.split(shares(bucket));
            (parts.iter_mut().zip(runs)).for_each(|(part, run)| part.1.push(run));
        }
        pool::for_each(parts.into_iter(), usize::MAX, |(rows, mut runs)| {
            self.fill(rows, shift, &mut runs)
        });
        let tasks = whole.into_iter().zip(lengths.chunks_mut(width));
        map_bands(tasks.collect(), |(run, lengths)| sort(run, lengths))?;
        Ok(Self {
            cols: self.rows(),
            offsets: Offsets::of_lengths(lengths.into_iter().map(|len| len as usize))?,
            columns: rows,
            values,
        })
    }

    fn fill(&self, rows: Range<usize>, shift: u32, runs: &mut [Run<T>]) {
        let mut used = vec![0; runs.len()];
        for (entries, row) in self.each_row(rows.clone()).zip(rows) {
            for (col, value) in entries.entries() {
                let bucket = (col >> shift) as usize;
                let (run, place) = (&mut runs[bucket], used[bucket]);
                used[bucket] += 1;
                run.cols[place] = (col % (1 << shift)) as u16;
                (run.rows[place], run.values[place]) = (row as u32, value);
            }
        }
    }
}

/// Orders a bucket by column, and counts each column's entries. Those keep the order of their rows.
fn sort<T: Scalar>(run: Run<T>, lengths: &mut [u32]) -> Result<()> {
    (run.cols.iter()).for_each(|&col| lengths[usize::from(col)] += 1);
    let mut total = 0;
    let mut cursors = Vec::from_iter(lengths.iter().map(|&len| {
        total += len as usize;
        total - len as usize
    }));
    let (rows, values) = (memory::copied(run.rows)?, memory::copied(run.values)?);
    for ((&col, row), value) in run.cols.iter().zip(rows).zip(values) {
        let place = &mut cursors[usize::from(col)];
        (run.rows[*place], run.values[*place]) = (row, value);
        *place += 1;
    }
    Ok(())
}
