//! Memory that both sides can reach: managed, pinned and registered.
//!
//! The host's copy is the true one. The simulator has another at the same address, which is
//! refreshed before a launch and copied back where the kernel wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use warpmat_sim::{Allocation, Kind};

use super::order::Footprint;
use super::{Answer, Runtime, Status};

#[derive(Default)]
pub struct Mirrors {
    /// The end of each, by its start.
    ends: BTreeMap<u64, u64>,
    /// Those whose address the device has been given. The others, such as buffers that are only
    /// copied from, cost a launch nothing.
    exposed: BTreeSet<u64>,
}

impl Mirrors {
    pub fn containing(&self, address: u64) -> Option<Range<u64>> {
        self.at_or_ending_at(address)
            .filter(|range| range.contains(&address))
    }

    fn at_or_ending_at(&self, address: u64) -> Option<Range<u64>> {
        let (&start, &end) = self.ends.range(..=address).next_back()?;
        (address <= end).then_some(start..end)
    }

    pub fn any_exposed(&self) -> bool {
        !self.exposed.is_empty()
    }

    /// Looks for their addresses in bytes that are on their way to the device.
    pub fn expose_by(&mut self, bytes: &[u8]) {
        let (Some((&first, _)), Some((_, &last))) =
            (self.ends.first_key_value(), self.ends.last_key_value())
        else {
            return;
        };
        if self.exposed.len() < self.ends.len() {
            // A pointer may have been moved to just before its array, to count from 1.
            let words = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
            for address in words.filter(|word| (first.saturating_sub(NEAR)..=last).contains(word)) {
                let found = self.at_or_ending_at(address).map(|range| range.start);
                self.exposed.extend(found.or_else(|| {
                    self.ends
                        .range(address..=address + NEAR)
                        .next()
                        .map(|(&start, _)| start)
                }));
            }
        }
    }
}

/// How far before a mirror a pointer still counts as leading to it.
const NEAR: u64 = 1 << 20;

impl Runtime<'_> {
    pub(super) fn map(&mut self, range: Range<u64>) -> Answer {
        if !self.host.map(range.start, range.end - range.start)? {
            return self
                .unsupported("this system does not let the program map managed or pinned memory");
        }
        self.mirrors.ends.insert(range.start, range.end);
        Ok(())
    }

    pub(super) fn unmap(&mut self, range: Range<u64>) -> Answer {
        self.mirrors.ends.remove(&range.start);
        self.mirrors.exposed.remove(&range.start);
        Ok(self.host.unmap(range.start, range.end - range.start)?)
    }

    pub(super) fn register_host(&mut self, address: u64, size: u64) -> Answer {
        let usable = self.host.usable_bytes(address, size, false)?;
        if usable < size {
            let message =
                format!("`cudaHostRegister` is given {size} bytes, of which the host has {usable}");
            return self.refuse(
                Status::InvalidValue,
                self.error_here(Kind::BadPointer, message, ""),
            );
        }
        if size == 0 {
            return Err(Status::InvalidValue.into());
        }
        if self
            .mirrors
            .ends
            .range(..address + size)
            .next_back()
            .is_some_and(|(_, &end)| end > address)
        {
            return Err(Status::HostMemoryAlreadyRegistered.into());
        }
        self.machine
            .alloc(Allocation::new(size).zeroed().at(address))?;
        self.mirrors.ends.insert(address, address + size);
        Ok(())
    }

    pub(super) fn unregister_host(&mut self, address: u64) -> Answer {
        if !self.mirrors.ends.contains_key(&address) || self.block_near(address).is_some() {
            return Err(Status::HostMemoryNotRegistered.into());
        }
        self.synchronize_device()?;
        self.mirrors.ends.remove(&address);
        self.mirrors.exposed.remove(&address);
        Ok(self.machine.free(address)?)
    }

    pub(super) fn device_pointer(&mut self, out: u64, address: u64) -> Answer {
        if self.mirrors.containing(address).is_none() {
            let finding = self.error_here(
                Kind::BadPointer,
                "`cudaHostGetDevicePointer` is given memory that is not pinned",
                "",
            );
            return self.refuse(
                Status::InvalidValue,
                finding.help("allocate it with `cudaHostAlloc`, or pin it with `cudaHostRegister`"),
            );
        }
        self.put_word(out, address)
    }

    /// Before a launch. One mirror may hold the address of another.
    pub(super) fn refresh_mirrors(&mut self) -> Answer {
        let mut done = BTreeSet::new();
        while done.len() < self.mirrors.exposed.len() {
            for start in &self.mirrors.exposed - &done {
                let bytes = self.host.read(start, self.mirrors.ends[&start] - start)?;
                self.upload(start, start, &bytes)?;
                done.insert(start);
            }
        }
        Ok(())
    }

    /// After a launch.
    pub(super) fn fetch_mirrors(&mut self, footprint: &Footprint) -> Answer {
        // One span for each mirror is quicker than many, and the host is waiting, so nothing is lost.
        let mut written: BTreeMap<u64, Range<u64>> = BTreeMap::new();
        for range in footprint.written() {
            if let Some(mirror) = self.mirrors.containing(range.start) {
                let span = written.entry(mirror.start).or_insert(range.clone());
                *span = span.start.min(range.start)..span.end.max(range.end);
            }
        }
        written
            .into_values()
            .try_for_each(|span| self.download(span.start, span.start, span.end - span.start))
    }
}
