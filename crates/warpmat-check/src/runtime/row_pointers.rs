//! An array of pointers to rows, such as a `float **`, copied as if it held the rows' elements.

use std::ops::Range;

use warpmat_sim::{Finding, Span};

use super::order::Footprint;
use super::rows::{End, Extent};
use super::{Answer, Runtime, Status};
use crate::host::Storage;
use crate::triage::Origin;

/// How many bytes at the start of a buffer are looked at.
pub const SAMPLE: u64 = 48;

pub const ADVICE: &str = "a `T **` or a vector of vectors is not one block of memory: copy it row by row, \
    or keep the matrix in one flat array and index it as `a[row * width + column]`";

/// Below this, and from the second on, no program has memory.
const HOST_ADDRESSES: Range<u64> = 0x40_0000..1 << 48;

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes
        .as_chunks()
        .0
        .iter()
        .take(SAMPLE as usize / 8)
        .copied()
        .map(u64::from_ne_bytes)
}

impl Runtime<'_> {
    /// Whether these bytes start with two or more pointers to ordinary host buffers, and nothing else.
    pub(super) fn holds_row_pointers(&mut self, bytes: &[u8]) -> Answer<bool> {
        let plausible = |word| {
            HOST_ADDRESSES.contains(&word)
                && self.block_near(word).is_none()
                && self.mirrors.containing(word).is_none()
        };
        if bytes.len() < 16 || !words(bytes).all(plausible) {
            return Ok(false);
        }
        for word in words(bytes) {
            // Globals have small addresses, which numbers can equal by chance. A vector holds its end too.
            let buffer = self
                .host
                .buffer_near(word)?
                .filter(|buffer| buffer.storage != Storage::Global);
            if !buffer.is_some_and(|buffer| (buffer.range.start..=buffer.range.end).contains(&word))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn row_pointer_finding(&mut self, message: &str, table: u64) -> Answer<Finding> {
        let mut finding = self.bad_copy(format!("`{}` {message}", self.name));
        if let Some(buffer) = self.host.buffer_at(table)? {
            finding = self.with_origin(finding, &buffer);
        }
        Ok(finding.help(ADVICE))
    }

    /// After an upload. It is no bug yet: a deep copy goes on to replace the pointers.
    pub(super) fn note_pointer_table(
        &mut self,
        to: End,
        from: End,
        extent: Extent,
        bytes: &[u8],
    ) -> Answer {
        let sample = &bytes[..extent.width.min(SAMPLE) as usize];
        self.pointer_tables
            .retain(|(table, _)| table.start != to.address);
        if self.holds_row_pointers(sample)? {
            let finding = self.row_pointer_finding(
                "copies the host's pointers to the device, not the data that they point to",
                from.address,
            )?;
            self.pointer_tables
                .push((to.address..to.address + sample.len() as u64, finding));
        }
        Ok(())
    }

    /// After a launch: the findings for the tables that it read, and that still hold host pointers.
    pub(super) fn check_pointer_tables(&mut self, footprint: &Footprint) -> Answer {
        let was_read = |(table, _): &mut (Range<u64>, _)| {
            footprint
                .read()
                .any(|read| read.start < table.end && table.start < read.end)
        };
        for (table, finding) in self
            .pointer_tables
            .extract_if(.., was_read)
            .collect::<Vec<_>>()
        {
            let mut bytes = vec![0; (table.end - table.start) as usize];
            self.machine
                .peek(Span::bytes(table.start, bytes.len() as u64), &mut bytes)?;
            if self.holds_row_pointers(&bytes)? {
                self.report(
                    Origin::Call,
                    self.site.label(finding, "this kernel reads them"),
                );
            }
        }
        Ok(())
    }

    /// Before a download.
    pub(super) fn check_overwritten_pointers(
        &mut self,
        to: End,
        from: End,
        extent: Extent,
    ) -> Answer {
        // A few words of a new stack array may hold old pointers by chance, but not a whole sample.
        if extent.width < SAMPLE
            && self
                .host
                .buffer_at(to.address)?
                .is_none_or(|buffer| buffer.storage == Storage::Stack)
        {
            return Ok(());
        }
        let old = self.host.read(to.address, extent.width.min(SAMPLE))?;
        let mut new = vec![0; old.len()];
        self.machine
            .peek(Span::bytes(from.address, new.len() as u64), &mut new)?;
        let brings_pointers =
            words(&new).all(|word| HOST_ADDRESSES.contains(&word) && word >> 44 != 0);
        let distinct = words(&old).zip(words(&old).skip(1)).any(|(a, b)| a != b);
        if !brings_pointers
            && distinct
            && self.holds_row_pointers(&old)?
            && self.points_to_heap(&old)?
        {
            let finding = self.row_pointer_finding(
                "overwrites the host's pointers to rows, not the rows",
                to.address,
            )?;
            return self.refuse(Status::InvalidValue, finding);
        }
        Ok(())
    }

    /// Stale words of a stack mostly point into the stack.
    fn points_to_heap(&mut self, bytes: &[u8]) -> Answer<bool> {
        for word in words(bytes) {
            if self
                .host
                .buffer_near(word)?
                .is_none_or(|buffer| buffer.storage != Storage::Heap)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
