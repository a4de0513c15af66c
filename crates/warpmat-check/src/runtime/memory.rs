//! What is known of each allocation, beyond what the simulator keeps.

use std::collections::BTreeMap;
use std::ops::Range;

use warpmat_sim::{ADDRESSES, Finding, Kind, Object};

use super::{Runtime, warning};
use crate::host::Site;
use crate::triage::Origin;

pub const NEVER_SET: &str = "the pointer was probably never set: allocate it first; \
    a function that allocates must return its pointer, or take it by reference";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Device,
    Managed,
    Pinned,
}

pub struct Record {
    pub memory: Memory,
    /// The host variable that received its address.
    pub name: Option<String>,
    pub site: Site,
    /// The last launch that was passed its address.
    pub last_launch: Option<Site>,
    /// A copy that left part of it without values.
    pub gap: Option<Gap>,
}

pub struct Gap {
    pub site: Site,
    pub label: String,
    pub help: &'static str,
}

/// An allocation or a variable of the device, live or freed.
pub struct Block {
    pub object: Object,
    pub memory: Memory,
    /// Its name in a sentence.
    pub title: String,
}

impl Block {
    pub fn range(&self) -> Range<u64> {
        self.object.address()..self.object.address() + self.object.size()
    }

    /// Adds where it was allocated, and where freed.
    pub fn with_history(&self, mut finding: Finding) -> Finding {
        if let Some(place) = self.object.freed_at() {
            finding = finding.at(place.clone(), "freed here");
        }
        match self
            .object
            .allocated_at()
            .filter(|_| !self.object.is_variable())
        {
            Some(place) => finding.at(
                place.clone(),
                format!("{} bytes allocated here", self.object.size()),
            ),
            None => finding,
        }
    }
}

impl Runtime<'_> {
    /// The block that an address came from, even if it is out of that block's bounds.
    pub(super) fn block_near(&self, address: u64) -> Option<Block> {
        let object = ADDRESSES
            .contains(&address)
            .then(|| self.machine.object_near(address))??;
        let record = self.allocations.get(&object.address());
        let memory = match record {
            Some(record) => record.memory,
            None if self.mirrors.containing(object.address()).is_some() => Memory::Managed,
            None => Memory::Device,
        };
        let adjective = match memory {
            Memory::Device => "device",
            Memory::Managed => "managed",
            Memory::Pinned => "pinned",
        };
        let title = match (
            record.and_then(|record| record.name.as_deref()),
            object.name(),
        ) {
            (None, Some(name)) if object.is_variable() => {
                format!("the {adjective} variable `{name}`")
            }
            (Some(name), _) | (None, Some(name)) => format!("the {adjective} buffer `{name}`"),
            (None, None) => format!("a {adjective} buffer"),
        };
        Some(Block {
            object,
            memory,
            title,
        })
    }

    pub(super) fn record_near(&mut self, address: u64) -> Option<&mut Record> {
        let start = self.block_near(address)?.object.address();
        self.allocations.get_mut(&start)
    }

    /// Adds the earlier call that explains a finding, if there is one.
    pub(super) fn with_known_cause(&self, finding: Finding) -> Finding {
        match (finding.kind(), &self.failed_allocation) {
            (Kind::BadCopy | Kind::BadPointer, Some((site, size)))
                if finding.message().contains("null") =>
            {
                site.label(finding, format!("this allocation of {size} bytes failed"))
                    .help(
                        "check what every CUDA call returns; a size this large often comes from a \
                         negative or overflowing `int`",
                    )
            }
            (Kind::Uninitialized, _) => match finding.address() {
                Some(address) => self.with_gap(finding, address),
                None => finding,
            },
            _ => finding,
        }
    }

    /// Adds the copy that left the allocation at `address` partly without values, if one did.
    pub(super) fn with_gap(&self, finding: Finding, address: u64) -> Finding {
        let record = self
            .block_near(address)
            .and_then(|block| self.allocations.get(&block.object.address()));
        match record.and_then(|record| record.gap.as_ref()) {
            Some(gap) => gap.site.label(finding, &gap.label).help(gap.help),
            None => finding,
        }
    }

    pub(super) fn report_leaks(&mut self) {
        let mut by_line = BTreeMap::new();
        for object in self.machine.objects() {
            if let Some(record) = self.allocations.get(&object.address()) {
                let line = record.site.line().map(|line| (line.file(), line.line()));
                let (_, count, bytes) = by_line.entry(line).or_insert((record, 0, 0));
                *count += 1;
                *bytes += object.size();
            }
        }
        let leak = |(record, count, bytes): (&Record, u64, u64)| {
            let what = match (count, &record.name) {
                (1, Some(name)) => format!("`{name}` ({bytes} bytes) is"),
                (1, None) => format!("an allocation of {bytes} bytes is"),
                _ => format!("{count} allocations, of {bytes} bytes in all, are"),
            };
            let free = if record.memory == Memory::Pinned {
                "cudaFreeHost"
            } else {
                "cudaFree"
            };
            let finding = warning(Kind::Leak, format!("{what} never freed"));
            record
                .site
                .blame(finding, "allocated here")
                .help(format!("call `{free}` when the memory is no longer needed"))
        };
        let leaks = by_line.into_values().map(leak).collect();
        self.report_all(Origin::Call, leaks);
    }
}
