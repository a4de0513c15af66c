//! The latest accesses to each part of a page.
//!
//! A page is divided as finely as its smallest access. Each part remembers its last plain write,
//! and two each of plain reads, strong reads and strong writes: the two that are farthest apart,
//! so that whoever comes later is unordered with one of them if with any.

use super::{Conflict, Event, Harm, Sight, Stamp};
use crate::lanes::{Lanes, each, has};
use crate::memory::contents::PAGE;
use crate::program::Strength;

/// The number of a stamp, from 1, above five bits for the lane. Zero is no access.
type Entry = u16;

const MAX_STAMPS: usize = 2047;
const READS: usize = 0;
const STRONG_READS: usize = 1;
const STRONG_WRITES: usize = 2;

#[derive(Default)]
pub(crate) struct History {
    stamps: Vec<Stamp>,
    /// How many stamps were in use when the others were last dropped.
    live_stamps: u16,
    /// The logarithm of a part's bytes.
    shift: u8,
    /// Like the pairs, empty until there is such an access.
    writes: Vec<Entry>,
    pairs: [Vec<[Entry; 2]>; 3],
}

/// One lane's access, while it is compared with the earlier ones.
struct Probe<'a> {
    stamps: &'a [Stamp],
    sight: &'a Sight<'a>,
    lane: usize,
    entry: Entry,
    found: Option<(Entry, Harm)>,
}

impl Probe<'_> {
    #[inline(always)]
    fn stamp(&self, entry: Entry) -> &Stamp {
        &self.stamps[usize::from(entry >> 5) - 1]
    }

    #[inline(always)]
    fn is_unordered(&self, entry: Entry) -> bool {
        entry != 0
            && !self
                .sight
                .follows(self.lane, self.stamp(entry), usize::from(entry & 31))
    }

    fn flag(&mut self, entry: Entry, harm: Harm) {
        if self
            .found
            .is_none_or(|(_, known)| known != Harm::Race && harm == Harm::Race)
        {
            self.found = Some((entry, harm));
        }
    }

    #[inline(always)]
    fn must_follow(&mut self, entries: &[Entry]) {
        if let Some(&entry) = entries.iter().find(|&&entry| self.is_unordered(entry)) {
            self.flag(entry, Harm::Race);
        }
    }

    #[inline(always)]
    fn distance(&self, a: Entry, b: Entry) -> u8 {
        let (a, b) = (self.stamp(a), self.stamp(b));
        if a.block != b.block {
            2
        } else {
            (a.warp != b.warp).into()
        }
    }

    #[inline(always)]
    fn join(&self, pair: &mut [Entry; 2]) {
        let [a, b] = *pair;
        if !self.is_unordered(a) {
            pair[0] = self.entry;
        } else if !self.is_unordered(b) || self.distance(a, self.entry) > self.distance(a, b) {
            pair[1] = self.entry;
        }
    }

    /// Whether this thread took part in the store of an entry, all of whose threads stored alike.
    fn shares_in(&self, entry: Entry) -> bool {
        let stamp = self.stamp(entry);
        stamp.is_redundant
            && (stamp.block, stamp.warp) == (self.sight.block, self.sight.warp)
            && has(stamp.lanes, self.lane)
    }

    /// Strong accesses race only across the scope of one of them.
    fn check_strong(&mut self, entries: [Entry; 2], strength: Strength) {
        for entry in entries {
            if !self.is_unordered(entry) {
                continue;
            }
            let earlier = self.stamp(entry);
            let both = [earlier.strength, strength];
            if earlier.block != self.sight.block && both.contains(&Strength::Block) {
                self.flag(entry, Harm::Race);
            } else if (earlier.block, earlier.warp) == (self.sight.block, self.sight.warp)
                && both == [Strength::Volatile; 2]
            {
                self.flag(entry, Harm::Lockstep);
            }
        }
    }
}

impl History {
    /// Compares the accesses of some lanes with the earlier ones, and remembers them. The lanes of
    /// `unchanged` left the bytes as they were.
    pub fn record(
        &mut self,
        event: &Event,
        sight: &Sight,
        addresses: &Lanes,
        lanes: u32,
        unchanged: u32,
        conflicts: &mut Vec<Conflict>,
    ) {
        let number = self.prepare(event, sight);
        let (shift, parts) = (self.shift, (event.bytes >> self.shift) as usize);
        let Self {
            stamps,
            writes,
            pairs,
            ..
        } = self;
        let mut is_redundant = false;
        for lane in each(lanes) {
            let mut probe = Probe {
                stamps,
                sight,
                lane,
                entry: number << 5 | lane as Entry,
                found: None,
            };
            let first = (addresses[lane] as usize % PAGE) >> shift;
            for part in first..first + parts {
                let written = writes.get(part).copied().unwrap_or(0);
                match (event.strength, event.writes) {
                    (Strength::Plain, false) => read(&mut probe, written, pairs, part),
                    (Strength::Plain, true) => {
                        is_redundant |=
                            write(&mut probe, written, pairs, part, has(unchanged, lane));
                        writes[part] = probe.entry;
                    }
                    _ => strong(&mut probe, written, pairs, part, event),
                }
            }
            if let Some((entry, harm)) = probe.found {
                conflicts.push(Conflict {
                    lane,
                    earlier: *probe.stamp(entry),
                    earlier_lane: usize::from(entry & 31),
                    harm,
                });
            }
        }
        stamps[usize::from(number) - 1].is_redundant |= is_redundant;
    }

    /// Makes room for an event, and returns the number of its stamp.
    #[inline(always)]
    fn prepare(&mut self, event: &Event, sight: &Sight) -> Entry {
        let Event {
            site,
            strength,
            writes,
            lanes,
            bytes,
            ..
        } = *event;
        if self.stamps.is_empty() {
            self.shift = bytes.ilog2() as u8;
        } else if bytes < 1 << self.shift {
            self.divide(bytes.ilog2() as u8);
        }
        let stamp = Stamp {
            block: sight.block,
            time: sight.time,
            site,
            lanes,
            warp: sight.warp,
            strength,
            writes,
            is_redundant: false,
        };
        let recent = self
            .stamps
            .iter()
            .rev()
            .take(2)
            .position(|known| *known == stamp);
        if recent.is_none() {
            if self.stamps.len() >= (2 * usize::from(self.live_stamps)).clamp(32, MAX_STAMPS) {
                self.drop_unused_stamps();
            }
            self.stamps.push(stamp);
        }
        let parts = PAGE >> self.shift;
        match (strength, writes) {
            (Strength::Plain, true) => self.writes.resize(parts, 0),
            (Strength::Plain, false) => self.pairs[READS].resize(parts, [0; 2]),
            _ => self.pairs[STRONG_READS + usize::from(writes)].resize(parts, [0; 2]),
        }
        (self.stamps.len() - recent.unwrap_or(0)) as Entry
    }

    #[cold]
    fn divide(&mut self, shift: u8) {
        fn repeat<T: Copy>(entries: &mut Vec<T>, times: usize) {
            *entries = (0..entries.len() * times)
                .map(|index| entries[index / times])
                .collect();
        }
        let times = 1 << (self.shift - shift);
        repeat(&mut self.writes, times);
        self.pairs.iter_mut().for_each(|pairs| repeat(pairs, times));
        self.shift = shift;
    }

    fn drop_unused_stamps(&mut self) {
        let mut numbers = vec![0; self.stamps.len() + 1];
        let old = std::mem::take(&mut self.stamps);
        let pairs = self
            .pairs
            .iter_mut()
            .flat_map(|pairs| pairs.as_flattened_mut());
        for entry in self
            .writes
            .iter_mut()
            .chain(pairs)
            .filter(|entry| **entry != 0)
        {
            let index = usize::from(*entry >> 5);
            // Should nearly every entry have a stamp of its own, the last ones are forgotten.
            if numbers[index] == 0 && self.stamps.len() < MAX_STAMPS * 7 / 8 {
                self.stamps.push(old[index - 1]);
                numbers[index] = self.stamps.len() as Entry;
            }
            *entry = if numbers[index] == 0 {
                0
            } else {
                numbers[index] << 5 | *entry & 31
            };
        }
        self.live_stamps = self.stamps.len() as u16;
    }

    /// Shows one access of each kind to each part: its kind from 0 to 3, its bytes, and its stamp.
    pub fn for_each(&self, mut show: impl FnMut(usize, std::ops::Range<u64>, &Stamp)) {
        let mut visit = |kind, part: usize, entry: Entry| {
            if entry != 0 {
                let start = (part as u64) << self.shift;
                show(
                    kind,
                    start..start + (1 << self.shift),
                    &self.stamps[usize::from(entry >> 5) - 1],
                );
            }
        };
        self.writes
            .iter()
            .enumerate()
            .for_each(|(part, &entry)| visit(3, part, entry));
        for (kind, pairs) in self.pairs.iter().enumerate() {
            pairs
                .iter()
                .enumerate()
                .for_each(|(part, pair)| visit(kind, part, pair[0]));
        }
    }

    pub fn size_in_memory(&self) -> usize {
        let entries = self.writes.capacity()
            + self
                .pairs
                .iter()
                .map(|pairs| 2 * pairs.capacity())
                .sum::<usize>();
        self.stamps.capacity() * size_of::<Stamp>() + entries * size_of::<Entry>()
    }
}

type Pairs = [Vec<[Entry; 2]>; 3];

fn pair(pairs: &Pairs, kind: usize, part: usize) -> [Entry; 2] {
    pairs[kind].get(part).copied().unwrap_or_default()
}

/// A plain access must follow the strong writes, unless its thread has seen them by a strong read.
#[inline(always)]
fn follow_strong_writes(probe: &mut Probe, pairs: &Pairs, part: usize) {
    if let Some(written) = pairs[STRONG_WRITES].get(part)
        && !pair(pairs, STRONG_READS, part)
            .into_iter()
            .any(|read| read != 0 && !probe.is_unordered(read))
    {
        probe.must_follow(written);
    }
}

#[inline(always)]
fn read(probe: &mut Probe, written: Entry, pairs: &mut Pairs, part: usize) {
    if probe.is_unordered(written) && !probe.shares_in(written) {
        probe.flag(written, Harm::Race);
    }
    follow_strong_writes(probe, pairs, part);
    probe.join(&mut pairs[READS][part]);
}

/// Says whether the write only repeats what other threads have stored.
#[inline(always)]
fn write(
    probe: &mut Probe,
    written: Entry,
    pairs: &mut Pairs,
    part: usize,
    is_unchanged: bool,
) -> bool {
    let is_unordered = probe.is_unordered(written);
    let is_redundant = is_unchanged && written != 0 && (is_unordered || probe.shares_in(written));
    if is_unordered {
        probe.flag(
            written,
            if is_redundant {
                Harm::SameValue
            } else {
                Harm::Race
            },
        );
    }
    follow_strong_writes(probe, pairs, part);
    if !is_redundant {
        for (kind, pairs) in pairs.iter_mut().enumerate() {
            let earlier = pairs.get_mut(part).map(std::mem::take);
            if let Some(reads) = earlier.filter(|_| kind != STRONG_WRITES) {
                probe.must_follow(&reads);
            }
        }
    }
    is_redundant
}

fn strong(probe: &mut Probe, written: Entry, pairs: &mut Pairs, part: usize, event: &Event) {
    probe.must_follow(&[written]);
    probe.check_strong(pair(pairs, STRONG_WRITES, part), event.strength);
    if !event.writes {
        return probe.join(&mut pairs[STRONG_READS][part]);
    }
    probe.must_follow(&pair(pairs, READS, part));
    probe.check_strong(pair(pairs, STRONG_READS, part), event.strength);
    if event.observes {
        pairs[STRONG_WRITES][part] = [probe.entry, 0];
    } else {
        probe.join(&mut pairs[STRONG_WRITES][part]);
    }
}
