//! What an operation's `gpu.rs` may ask of a real GPU or of the simulator.

use std::sync::Arc;

use super::{DeviceKind, Launch, Parameters, Program};
use crate::{Error, Result};

pub(crate) trait Accelerator: Send + Sync {
    fn properties(&self) -> &Properties;
    /// Allocates uninitialised rows of this layout, whose address is ignored.
    fn allocate(&self, layout: Region) -> Result<u64>;
    fn release(&self, address: u64);
    fn zero(&self, region: Region) -> Result<()>;
    /// Copies packed rows to the device.
    fn upload(&self, to: Region, from: &[u8]) -> Result<()>;
    /// Copies rows from the device and packs them, after all queued work.
    fn download(&self, from: Region, to: &mut [u8]) -> Result<()>;
    fn is_prepared(&self, program: &Program) -> bool;
    /// Compiles `program`, if that has not been done.
    fn prepare(&self, program: &Program) -> Result<()>;
    fn launch(&self, launch: &Launch, entry: &str, parameters: &Parameters) -> Result<()>;
    fn free_memory(&self) -> Option<u64>;

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn stream(&self) -> usize {
        0
    }

    fn on_stream(&self, _stream: usize) -> Option<Arc<dyn Accelerator>> {
        None
    }

    /// Makes this stream's later work wait for what `stream` holds now.
    fn wait_for(&self, _stream: usize) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Properties {
    pub kind: DeviceKind,
    /// Tells apart devices of one kind.
    pub index: usize,
    pub name: String,
    pub card: Card,
    /// The most shared memory that one block may ask for, in bytes.
    pub shared_memory: usize,
    /// What a job may take for scratch, and the pool may keep for the next one, in bytes.
    pub scratch_bytes: usize,
}

/// What the choice of a kernel may depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Card {
    /// The compute capability: 90 for sm_90.
    pub capability: u32,
    pub multiprocessors: usize,
    pub kernels: Kernels,
}

impl Card {
    pub fn tensor_cores(&self) -> Option<TensorCores> {
        match (self.kernels, self.capability) {
            (Kernels::Portable, _) | (_, ..80) => None,
            (Kernels::Best | Kernels::Hopper | Kernels::Double, 90) => Some(TensorCores::Hopper),
            _ => Some(TensorCores::Ampere),
        }
    }

    /// Whether those are used at any size, so that tests reach their edges with small matrices.
    pub fn is_forced(&self) -> bool {
        matches!(
            (self.kernels, self.tensor_cores()),
            (Kernels::Ampere, Some(TensorCores::Ampere))
                | (Kernels::Hopper | Kernels::Double, Some(TensorCores::Hopper))
        )
    }
}

/// The instructions by which kernels reach the tensor cores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TensorCores {
    /// `mma.sync` and `cp.async`, on sm_80 and later.
    Ampere,
    /// `wgmma`, bulk copies, clusters and the wide f64 `mma.sync`, on sm_90 alone.
    Hopper,
}

/// What `WARPMAT_KERNELS` asks for. A card that lacks those kernels takes its best.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kernels {
    Best,
    Portable,
    Ampere,
    Hopper,
    /// For tests: those of Hopper that the simulator can run, which has no `wgmma` and no clusters.
    Double,
}

impl Kernels {
    pub fn from_env() -> Result<Self> {
        match std::env::var("WARPMAT_KERNELS")
            .unwrap_or_default()
            .as_str()
        {
            "" | "auto" => Ok(Self::Best),
            "portable" => Ok(Self::Portable),
            "ampere" => Ok(Self::Ampere),
            "hopper" => Ok(Self::Hopper),
            other => Err(Error::Invalid(format!(
                "WARPMAT_KERNELS is `{other}`; use `auto`, `portable`, `ampere` or `hopper`"
            ))),
        }
    }
}

/// Rows of bytes in device memory.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub address: u64,
    pub rows: usize,
    pub row_bytes: usize,
    pub pitch: usize,
}

impl Region {
    pub fn flat(address: u64, bytes: usize) -> Self {
        Self {
            address,
            rows: 1,
            row_bytes: bytes,
            pitch: bytes,
        }
    }

    pub fn pitched(address: u64, rows: usize, row_bytes: usize, pitch: usize) -> Self {
        if rows <= 1 || pitch == row_bytes {
            return Self::flat(address, rows * row_bytes);
        }
        Self {
            address,
            rows,
            row_bytes,
            pitch,
        }
    }

    /// The bytes in its rows, padding left out.
    pub fn bytes(&self) -> usize {
        self.rows * self.row_bytes
    }
}
