//! Data races, judged by happens-before and never by the order in which threads happened to run.
//!
//! Each page remembers who last touched its bytes ([`History`]); each block knows which earlier
//! accesses its threads are ordered after ([`Order`]).

mod clock;
mod history;
mod order;
mod report;

pub(crate) use clock::Clock;
pub(crate) use history::History;
pub(crate) use order::{Order, Published, Sight};

use crate::program::{Site, Strength};

/// One instruction's access to one object.
pub(crate) struct Event {
    pub site: Site,
    pub bytes: u32,
    pub strength: Strength,
    pub writes: bool,
    /// The thread learns from it that all earlier atomics at its address have happened.
    pub observes: bool,
    pub lanes: u32,
}

/// Who made an access, and when: all but the lane, so that a warp's accesses share one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    block: u32,
    time: u32,
    pub site: Site,
    lanes: u32,
    warp: u8,
    pub strength: Strength,
    pub writes: bool,
    /// It stored what another thread, unordered, had stored there.
    is_redundant: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Harm {
    Race,
    /// Threads store one value to one place.
    SameValue,
    /// Lanes talk through `volatile` shared memory, as if a warp ran in lockstep.
    Lockstep,
}

/// An access by `lane` that is not ordered after an earlier one.
pub(crate) struct Conflict {
    pub lane: usize,
    earlier: Stamp,
    earlier_lane: usize,
    harm: Harm,
}
