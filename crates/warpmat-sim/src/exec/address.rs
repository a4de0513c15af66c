//! The generic address space.
//!
//! Every object has a wide window to itself, so that an address alone tells which object a pointer
//! came from. Global objects are spread out by [`crate::memory`]; the others are laid out here,
//! above any address of the host.

use std::rc::Rc;
use std::sync::Arc;

use super::Step;
use crate::memory::Role;
use crate::memory::working::Table;
use crate::parse::syntax::Space;

const FUNCTIONS: u64 = 0x48 << 56;
pub(crate) const ARGUMENTS: u64 = 0x58 << 56;
pub(crate) const SHARED: u64 = 0x68 << 56;
/// Below these four bits come the frame's depth, the array's number and the offset.
const LOCAL: u64 = 0x7 << 60;
const LOCAL_OFFSET_BITS: u32 = 36;
pub(crate) const MAX_LOCAL_ARRAYS: usize = 1 << 14;
pub(super) const DEPTH_SHIFT: u32 = 50;
pub(super) const MAX_DEPTH: u32 = 1 << 10;
pub(crate) const MAX_SHARED_ARRAYS: usize = (1 << 12) - 1;
/// How far a pointer may stray and still count as one into shared memory or the arguments.
const SLACK: u64 = 1 << 40;

pub(crate) fn function(index: u32) -> u64 {
    FUNCTIONS + u64::from(index) * 16
}

pub(super) fn function_at(address: u64) -> Option<usize> {
    let offset = address.checked_sub(FUNCTIONS)?;
    (offset % 16 == 0).then_some(offset as usize / 16)
}

/// The address of a local array in a kernel's own frame.
pub(crate) fn local(array: u32, phase: u64) -> u64 {
    LOCAL + (u64::from(array) << LOCAL_OFFSET_BITS) + (1 << (LOCAL_OFFSET_BITS - 1)) + phase
}

pub(crate) fn is_shared(address: u64) -> bool {
    address.abs_diff(SHARED) < SLACK
}

/// Shared addresses have 32 bits, which a module's arrays divide among them.
#[derive(Clone, Copy, Default)]
pub(crate) struct SharedLayout {
    window_bits: u32,
}

impl SharedLayout {
    pub fn new(arrays: usize) -> Self {
        Self {
            window_bits: 32
                - (arrays.clamp(15, MAX_SHARED_ARRAYS) + 1)
                    .next_power_of_two()
                    .ilog2(),
        }
    }

    /// Near the middle of its window, but no round number of bytes from another array.
    pub fn start(self, array: u32) -> u64 {
        let window = 1u64 << self.window_bits;
        let jitter = (u64::from(array) * 0x9e37_79b1 % (window / 8)) & !1023;
        (u64::from(array) + 1) * window + window * 3 / 8 + jitter
    }

    fn array_at(self, address: u64) -> Option<u32> {
        (address as u32 >> self.window_bits).checked_sub(1)
    }
}

/// The object that a pointer came from.
pub(crate) struct Target {
    pub home: Home,
    pub start: u64,
    pub size: u64,
}

/// Counted through an `Rc`, so that threads do not fight over the count.
pub(super) type HeldTable = Rc<Arc<Table>>;

pub(crate) enum Home {
    Global(HeldTable),
    Shared {
        array: u32,
        first_page: usize,
    },
    Local {
        function: u32,
        array: u32,
        first_byte: usize,
    },
    Arguments,
}

impl Target {
    #[inline(always)]
    pub fn holds(&self, address: u64, bytes: u32) -> bool {
        address.wrapping_sub(self.start) < (self.size + 1).saturating_sub(bytes.into())
    }

    pub fn is_read_only(&self) -> bool {
        match &self.home {
            Home::Global(table) => table.object.role == Role::Constant,
            home => matches!(home, Home::Arguments),
        }
    }
}

impl Step<'_> {
    /// Nothing for a pointer that comes from no live object.
    pub(crate) fn resolve(&mut self, address: u64) -> Option<Target> {
        if address >> 60 == LOCAL >> 60 {
            self.resolve_local(address)
        } else if is_shared(address) {
            self.resolve_shared(address)
        } else if address.abs_diff(ARGUMENTS) < SLACK {
            Some(Target {
                home: Home::Arguments,
                start: ARGUMENTS,
                size: self.launch.arguments.len() as u64,
            })
        } else {
            let below = self
                .worker
                .tables
                .range(..=address)
                .next_back()
                .map(|(_, table)| table);
            let table =
                match below.filter(|table| address - table.object.address < table.object.size) {
                    Some(table) => table.clone(),
                    None => {
                        let table = Rc::new(self.launch.memory.table_near(address)?);
                        self.worker
                            .tables
                            .insert(table.object.address, table.clone());
                        table
                    }
                };
            Some(Target {
                start: table.object.address,
                size: table.object.size,
                home: Home::Global(table),
            })
        }
    }

    fn resolve_shared(&self, address: u64) -> Option<Target> {
        let (layout, slots) = (self.launch.program.shared_layout, &self.launch.shared);
        let array = layout.array_at(address);
        let only = slots.first().filter(|_| slots.len() == 1);
        let slot = slots
            .iter()
            .find(|slot| Some(slot.array) == array)
            .or(only)?;
        let home = Home::Shared {
            array: slot.array,
            first_page: slot.first_page,
        };
        Some(Target {
            home,
            start: slot.start,
            size: slot.size,
        })
    }

    fn resolve_local(&self, address: u64) -> Option<Target> {
        let depth = (address >> DEPTH_SHIFT) as u32 % MAX_DEPTH;
        let array = ((address >> LOCAL_OFFSET_BITS) % MAX_LOCAL_ARRAYS as u64) as u32;
        let frame = self.frame.outwards().find(|frame| frame.depth == depth)?;
        let found = self.launch.program.functions[frame.function as usize]
            .locals
            .get(array as usize)?;
        let first_byte = frame.base * 4 + found.offset as usize;
        Some(Target {
            home: Home::Local {
                function: frame.function,
                array,
                first_byte,
            },
            start: local(array, found.phase) + (u64::from(depth) << DEPTH_SHIFT),
            size: found.size,
        })
    }

    pub(super) fn space_of(&mut self, address: u64) -> Space {
        match self.resolve(address).map(|target| target.home) {
            Some(Home::Shared { .. }) => Space::Shared,
            Some(Home::Local { .. }) => Space::Local,
            Some(Home::Arguments) => Space::Parameter,
            Some(Home::Global(table)) if table.object.role == Role::Constant => Space::Constant,
            _ => Space::Global,
        }
    }
}
