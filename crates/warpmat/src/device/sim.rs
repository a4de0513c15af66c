//! The checking simulator as a device.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use warpmat_sim::{Allocation, Machine, Module, Sources, Span, TensorCores};

use super::accelerator::{Card, Kernels};
use super::compiler::nvrtc::Nvrtc;
use super::compiler::{Target, compile};
use super::host::pool::in_pool_while_locked;
use super::{Accelerator, DeviceKind, Launch, Parameters, Program, Properties, Region, lock};
use crate::{Error, Findings, Result};

static OPENED: AtomicUsize = AtomicUsize::new(0);

pub struct Simulator {
    properties: Properties,
    nvrtc: Arc<Nvrtc>,
    state: Mutex<State>,
}

struct State {
    machine: Machine,
    sources: Sources,
    /// Each program's module, and the linker's name for its exported kernel.
    modules: HashMap<String, (Module, Option<String>)>,
}

impl Simulator {
    /// Tensor cores are no faster here, so they are used only when they are asked for.
    pub fn open(wanted: Kernels) -> Result<Self> {
        let nvrtc = Nvrtc::get(None)?;
        let mut machine = Machine::new();
        let (capability, kernels) = match wanted {
            Kernels::Ampere => {
                machine.set_tensor_cores(TensorCores::Ampere);
                (80, wanted)
            }
            Kernels::Double => (90, wanted),
            _ => (80, Kernels::Portable),
        };
        if let Ok(steps) = std::env::var("WARPMAT_SIM_STEPS") {
            let refusal = |_| {
                Error::Invalid(format!(
                    "WARPMAT_SIM_STEPS is `{steps}`, not a whole number"
                ))
            };
            machine.set_step_budget(steps.parse().map_err(refusal)?);
        }
        // A small GPU, so that small matrices reach the paths that large ones take on a real one.
        let properties = Properties {
            kind: DeviceKind::Sim,
            index: OPENED.fetch_add(1, Ordering::Relaxed),
            name: "checking simulator".into(),
            card: Card {
                capability,
                multiprocessors: 2,
                kernels,
            },
            shared_memory: 16 << 10,
            scratch_bytes: 4 << 20,
        };
        let state = State {
            machine,
            sources: Sources::new(),
            modules: HashMap::new(),
        };
        Ok(Self {
            properties,
            nvrtc,
            state: Mutex::new(state),
        })
    }

    fn load(&self, state: &mut State, program: &Program) -> Result<(Module, Option<String>)> {
        if let Some(loaded) = state.modules.get(program.key()) {
            return Ok(loaded.clone());
        }
        let target = Target::Ptx(self.properties.card.capability);
        let image = compile(&self.nvrtc, program, target)?;
        let ptx = String::from_utf8_lossy(&image.code);
        let loaded = (
            state
                .machine
                .load(ptx.trim_end_matches('\0'))
                .map_err(refused)?,
            image.symbol,
        );
        program
            .files()
            .for_each(|(name, text)| state.sources.insert(name, text));
        state
            .modules
            .insert(program.key().to_owned(), loaded.clone());
        Ok(loaded)
    }
}

impl State {
    fn report(&mut self) -> Result<()> {
        let findings = self.machine.take_findings();
        if findings.is_empty() {
            return Ok(());
        }
        let rendered: Vec<_> = findings
            .iter()
            .map(|finding| finding.render(&self.sources))
            .collect();
        let kinds = findings
            .iter()
            .map(|finding| finding.kind().as_str().to_owned())
            .collect();
        Err(Error::Findings(Findings {
            kinds,
            report: rendered.join("\n"),
        }))
    }
}

fn refused(error: warpmat_sim::Error) -> Error {
    Error::Gpu(format!("the simulator refused: {error}"))
}

fn span(region: Region) -> Span {
    Span::rows(
        region.address,
        region.row_bytes as u64,
        region.rows as u64,
        region.pitch as u64,
    )
}

impl Accelerator for Simulator {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, layout: Region) -> Result<u64> {
        let allocation = match layout.rows {
            1 => Allocation::new(layout.row_bytes as u64),
            rows => Allocation::pitched(layout.row_bytes as u64, layout.pitch as u64, rows as u64),
        };
        let bytes = (layout.rows * layout.pitch) as u128;
        let outcome = lock(&self.state).machine.alloc(allocation);
        outcome.map_err(|_| Error::OutOfMemory {
            device: "sim".into(),
            bytes,
        })
    }

    fn release(&self, address: u64) {
        // The address came from `allocate`, so this cannot fail.
        let _ = lock(&self.state).machine.free(address);
    }

    fn zero(&self, region: Region) -> Result<()> {
        lock(&self.state)
            .machine
            .fill(span(region), 0)
            .map_err(refused)
    }

    fn upload(&self, to: Region, from: &[u8]) -> Result<()> {
        lock(&self.state)
            .machine
            .write(span(to), from)
            .map_err(refused)
    }

    fn download(&self, from: Region, to: &mut [u8]) -> Result<()> {
        let mut state = lock(&self.state);
        state.machine.read(span(from), to).map_err(refused)?;
        state.report()
    }

    fn is_prepared(&self, program: &Program) -> bool {
        lock(&self.state).modules.contains_key(program.key())
    }

    fn prepare(&self, program: &Program) -> Result<()> {
        self.load(&mut lock(&self.state), program).map(drop)
    }

    fn launch(&self, launch: &Launch, entry: &str, parameters: &Parameters) -> Result<()> {
        let state = &mut *lock(&self.state);
        let (module, symbol) = self.load(state, launch.program)?;
        let [grid, block] =
            [launch.blocks.0, launch.threads.0].map(|sizes| sizes.map(|size| size as u32));
        let mut request =
            warpmat_sim::Launch::new(grid, block).shared_bytes(launch.shared_bytes as u32);
        for place in &parameters.places {
            request = request.argument(&parameters.bytes[place.clone()]);
        }
        let entry = symbol.as_deref().unwrap_or(entry);
        let machine = &mut state.machine;
        let outcome =
            in_pool_while_locked(|| machine.launch(&module, entry, &request)).map_err(refused)?;
        // This is the kernel's own `printf`, which a GPU sends to standard output too.
        let _ = std::io::stdout().write_all(outcome.output());
        state.report()
    }

    fn free_memory(&self) -> Option<u64> {
        Some(warpmat_sim::limits::MEMORY.saturating_sub(lock(&self.state).machine.memory_in_use()))
    }
}
