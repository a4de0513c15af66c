//! Where data lives and kernels run. Nothing here knows an operation.

mod accelerator;
mod arguments;
mod buffer;
mod choice;
pub(crate) mod compiler;
mod gpu;
pub(crate) mod host;
mod launch;
mod sim;
mod trace;

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use accelerator::{Accelerator, Card, Kernels, Properties, Region, TensorCores};
pub(crate) use arguments::{Arguments, Layout, Parameters, arguments};
pub(crate) use buffer::Buffer;
pub use choice::DeviceChoice;
pub(crate) use compiler::program::{Program, Source, source};
pub(crate) use gpu::driver;
pub use host::interrupt::interruptible;
pub use host::pool::in_pool;
pub(crate) use launch::Launch;
pub use launch::{Blocks, Threads};
pub use trace::trace;
pub(crate) use trace::{is_tracing, record};

use crate::{Error, Result};

/// The CPU, one GPU, or the simulator. Clones share the device and its stream.
///
/// # Examples
///
/// ```
/// use warpmat::{Device, Matrix};
///
/// let device = Device::gpu(0).unwrap_or_else(|_| Device::cpu());
/// let a = Matrix::from_rows(&[[1, 2], [3, 4]]).to(&device)?;
/// assert_eq!(a.matmul(&a)?.to_vec()?, [7, 10, 15, 22]);
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    accelerator: Option<Arc<dyn Accelerator>>,
    lender: Option<Arc<Lender>>,
}

/// Gives the address of so many bytes, or `None` if it has no room.
type Lender = dyn Fn(usize) -> Option<u64> + Send + Sync;

/// Which sort of device a [`Device`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processors.
    Cpu,
    /// An NVIDIA GPU.
    Gpu,
    /// The checking simulator.
    Sim,
}

/// For views of host slices, which have no owner to borrow a device from.
pub(crate) static CPU: Device = Device::cpu();

impl Device {
    /// The host's processors. `RAYON_NUM_THREADS` limits how many are used.
    pub const fn cpu() -> Self {
        Self {
            accelerator: None,
            lender: None,
        }
    }

    /// The GPU with this index. Work is queued on CUDA's default stream.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`], saying what to install, without a driver, that GPU or NVRTC.
    pub fn gpu(index: usize) -> Result<Self> {
        Ok(Self::of(Arc::new(gpu::Gpu::open(index)?)))
    }

    /// A new simulated GPU, which runs the portable kernels and checks their every access. Under
    /// `WARPMAT_KERNELS=ampere` it runs those on `mma.sync` too, with an A100's arithmetic.
    /// Whatever it finds, a warning too, comes back as [`Error::Findings`].
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] without NVRTC.
    pub fn sim() -> Result<Self> {
        Ok(Self::of(Arc::new(sim::Simulator::open(
            Kernels::from_env()?,
        )?)))
    }

    /// As [`sim`](Self::sim) under `WARPMAT_KERNELS=ampere`.
    #[doc(hidden)]
    pub fn ampere_sim() -> Result<Self> {
        Ok(Self::of(Arc::new(sim::Simulator::open(Kernels::Ampere)?)))
    }

    /// The simulator with the kernels on Hopper's f64 tensor cores.
    #[doc(hidden)]
    pub fn hopper_sim() -> Result<Self> {
        Ok(Self::of(Arc::new(sim::Simulator::open(Kernels::Double)?)))
    }

    fn of(accelerator: Arc<dyn Accelerator>) -> Self {
        Self {
            accelerator: Some(accelerator),
            lender: None,
        }
    }

    /// The same GPU, with work queued on the caller's `CUstream` (0 is the default stream).
    /// An operation runs on its output's stream, ordered against its operands' streams.
    /// [`View::from_device_ptr`](crate::View::from_device_ptr) has an example.
    ///
    /// # Safety
    ///
    /// `stream` must belong to this GPU's primary context, and outlive the returned device
    /// and everything allocated on it.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if this is not a GPU.
    #[allow(unsafe_code)]
    pub unsafe fn on_stream(&self, stream: usize) -> Result<Self> {
        match self
            .accelerator
            .as_ref()
            .and_then(|own| own.on_stream(stream))
        {
            Some(accelerator) => Ok(Self::of(accelerator)),
            None => Err(Error::Invalid(format!("{self} has no CUDA streams"))),
        }
    }

    /// The same device, whose memory comes from another library's allocator and is never freed here.
    ///
    /// # Safety
    ///
    /// What `lend` gives must be aligned to 256 bytes, and this device's alone until the work that is
    /// queued with it has run.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn borrowing(
        self,
        lend: impl Fn(usize) -> Option<u64> + Send + Sync + 'static,
    ) -> Self {
        Self {
            lender: Some(Arc::new(lend)),
            ..self
        }
    }

    /// Which sort of device this is.
    pub fn kind(&self) -> DeviceKind {
        self.accelerator
            .as_ref()
            .map_or(DeviceKind::Cpu, |own| own.properties().kind)
    }

    /// A name for people, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> String {
        match &self.accelerator {
            Some(own) => own.properties().name.clone(),
            None => format!("CPU, {} threads", host::pool::threads()),
        }
    }

    /// Waits for all queued work.
    ///
    /// # Errors
    ///
    /// [`Error::Gpu`] if some of that work failed.
    pub fn synchronize(&self) -> Result<()> {
        self.accelerator
            .as_ref()
            .map_or(Ok(()), |own| own.synchronize())
    }

    /// How many bytes could be allocated now, where the system tells.
    pub fn free_memory(&self) -> Option<u64> {
        match &self.accelerator {
            Some(own) => own.free_memory(),
            None => host::room::free_host_memory().ok()??.try_into().ok(),
        }
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.accelerator.is_none()
    }

    pub(crate) fn accelerator(&self) -> Result<&dyn Accelerator> {
        self.accelerator.as_deref().ok_or_else(|| {
            Error::Invalid("CUDA kernels need the `gpu` or the `sim` device, not `cpu`".into())
        })
    }

    pub(crate) fn properties(&self) -> Result<&Properties> {
        Ok(self.accelerator()?.properties())
    }

    /// Compiles those of `programs` that have not been, side by side.
    pub(crate) fn prepare(&self, programs: &[Program]) -> Result<()> {
        let accelerator = self.accelerator()?;
        let missing: Vec<_> = programs
            .iter()
            .filter(|own| !accelerator.is_prepared(own))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        in_pool(|| {
            missing
                .par_iter()
                .try_for_each(|own| accelerator.prepare(own))
        })
    }

    /// Checks that `others` are this device. Work queued here while the guard lives comes after
    /// what their streams hold now, and before what they are given later.
    pub(crate) fn join<'a>(
        &'a self,
        others: impl IntoIterator<Item = &'a Device>,
    ) -> Result<Joined<'a>> {
        let mut joined = Joined(Vec::new());
        for other in others {
            if other != self {
                let (first, second) = (self.to_string(), other.to_string());
                return Err(Error::DeviceMismatch { first, second });
            }
            if let (Some(own), Some(other)) = (&self.accelerator, &other.accelerator)
                && own.stream() != other.stream()
            {
                own.wait_for(other.stream())?;
                joined.0.push((&**other, own.stream()));
            }
        }
        Ok(joined)
    }

    fn identity(&self) -> (DeviceKind, usize) {
        (
            self.kind(),
            self.accelerator
                .as_ref()
                .map_or(0, |own| own.properties().index),
        )
    }
}

/// See [`Device::join`].
pub(crate) struct Joined<'a>(Vec<(&'a dyn Accelerator, usize)>);

impl Drop for Joined<'_> {
    fn drop(&mut self) {
        for (accelerator, stream) in &self.0 {
            // A context that fails here fails the next call too, which can report it.
            let _ = accelerator.wait_for(*stream);
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.identity() {
            (DeviceKind::Cpu, _) => f.write_str("cpu"),
            (DeviceKind::Gpu, index) => write!(f, "gpu:{index}"),
            (DeviceKind::Sim, _) => f.write_str("sim"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Locks a mutex whose contents stay valid even if a holder panicked.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
