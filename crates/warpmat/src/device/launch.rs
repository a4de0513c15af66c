//! A kernel's launch: its grid, its block and its arguments.

use std::ops::Range;

use bytemuck::Pod;

use super::{Device, Program, record};
use crate::{Error, Result};

/// How many blocks a launch has along x, y and z. Not the same type as [`Threads`], so the two
/// cannot be swapped.
///
/// # Examples
///
/// ```
/// use warpmat::{Blocks, Threads};
///
/// assert_eq!(Blocks::covering([100, 30, 1], Threads::new(16, 16, 1)), Blocks::new(7, 2, 1));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Blocks(pub(crate) [usize; 3]);

/// How many threads each block of a launch has along x, y and z.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Threads(pub(crate) [usize; 3]);

impl Blocks {
    /// A grid of `x` by `y` by `z` blocks.
    pub const fn new(x: usize, y: usize, z: usize) -> Self {
        Self([x, y, z])
    }

    /// The smallest grid that has a thread for each of `extent`'s x, y and z.
    pub fn covering(extent: [usize; 3], threads: Threads) -> Self {
        Self(std::array::from_fn(|axis| {
            extent[axis].div_ceil(threads.0[axis].max(1))
        }))
    }
}

impl Threads {
    /// A block of `x` by `y` by `z` threads.
    pub const fn new(x: usize, y: usize, z: usize) -> Self {
        Self([x, y, z])
    }
}

/// A value passed to a kernel. `usize` arrives as `i64`, and an address as a pointer.
pub(crate) trait Argument {
    fn append_to(&self, arguments: &mut Arguments);
}

impl<T: Pod> Argument for T {
    fn append_to(&self, arguments: &mut Arguments) {
        let start = arguments.bytes.len().next_multiple_of(align_of::<T>());
        arguments.bytes.resize(start, 0);
        arguments.bytes.extend_from_slice(bytemuck::bytes_of(self));
        arguments.places.push(start..arguments.bytes.len());
    }
}

/// Arguments laid out as the fields of a C struct.
#[derive(Default)]
pub(crate) struct Arguments {
    pub bytes: Vec<u8>,
    pub places: Vec<Range<usize>>,
}

pub(crate) struct Launch<'a> {
    pub program: &'a Program,
    pub entry: &'a str,
    pub blocks: Blocks,
    pub threads: Threads,
    pub shared_bytes: usize,
}

impl Program {
    /// A one-dimensional launch.
    pub fn kernel<'a>(&'a self, entry: &'a str, blocks: usize, threads: usize) -> Launch<'a> {
        self.kernel_on_grid(
            entry,
            Blocks::new(blocks, 1, 1),
            Threads::new(threads, 1, 1),
        )
    }

    /// A launch with a thread for each of `count` items.
    pub fn kernel_for_each<'a>(&'a self, entry: &'a str, count: usize) -> Launch<'a> {
        self.kernel(entry, count.div_ceil(256), 256)
    }

    pub fn kernel_on_grid<'a>(
        &'a self,
        entry: &'a str,
        blocks: Blocks,
        threads: Threads,
    ) -> Launch<'a> {
        Launch {
            program: self,
            entry,
            blocks,
            threads,
            shared_bytes: 0,
        }
    }
}

impl Launch<'_> {
    pub fn shared(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    /// Queues the kernel; a grid of no blocks is no work. Each caller is an operation's `gpu.rs`,
    /// whose tests on the simulator check these arguments against the kernel.
    pub fn run(&self, device: &Device, values: &[&dyn Argument]) -> Result<()> {
        let mut arguments = Arguments::default();
        values
            .iter()
            .for_each(|value| value.append_to(&mut arguments));
        self.run_packed(device, &arguments)
    }

    pub fn run_packed(&self, device: &Device, arguments: &Arguments) -> Result<()> {
        if self.blocks.0.contains(&0) {
            return Ok(());
        }
        let mut sizes = self
            .blocks
            .0
            .iter()
            .chain(&self.threads.0)
            .chain([&self.shared_bytes]);
        if sizes.any(|&size| size > i32::MAX as usize) {
            return Err(Error::Invalid(format!(
                "a launch of {:?} blocks of {:?} threads is more than a GPU takes",
                self.blocks.0, self.threads.0
            )));
        }
        record(self.entry);
        device.accelerator()?.launch(self, arguments)
    }
}
