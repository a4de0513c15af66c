//! The program's kernels and device variables, which it registers as it starts.

use std::collections::HashMap;
use std::ops::Range;

use warpmat_sim::{Kernel, Kind, Module, limits};

use super::device::{DEFAULT_SHARED_BYTES, REGISTERS_PER_THREAD, blocks_per_multiprocessor};
use super::{Answer, Runtime, Status};

const MAX_DYNAMIC_SHARED_ATTRIBUTE: i32 = 8;

#[derive(Default)]
pub struct Code {
    modules: Vec<Module>,
    registered_modules: usize,
    /// By the address of the host function that launches each.
    kernels: HashMap<u64, Entry>,
    /// By the address that the host knows each by.
    variables: HashMap<u64, Range<u64>>,
}

#[derive(Clone)]
pub struct Entry {
    pub module: Module,
    name: String,
    /// The most dynamic shared memory that a launch may ask for.
    pub shared_limit: u32,
}

impl Entry {
    pub fn kernel(&self) -> &Kernel {
        self.module
            .kernel(&self.name)
            .expect("an entry is made from a kernel of its module")
    }
}

impl Code {
    /// Whether a host address is that of a device variable's placeholder.
    pub fn is_variable(&self, address: u64) -> bool {
        self.variables
            .iter()
            .any(|(&start, range)| address.wrapping_sub(start) < range.end - range.start)
    }

    /// Sources register in the order in which they were linked, so a handle tells where to look first.
    fn modules_for(&self, handle: u64) -> impl Iterator<Item = &Module> {
        self.modules
            .get((handle as usize).wrapping_sub(1))
            .into_iter()
            .chain(&self.modules)
    }
}

impl Runtime<'_> {
    pub(super) fn on_start(&mut self) -> Answer {
        self.started = true;
        let texts: Vec<&str> = self.program.ptx.iter().map(String::as_str).collect();
        let modules = if self.program.linked {
            self.machine.load_linked(&texts).map(|module| vec![module])
        } else {
            texts.iter().map(|text| self.machine.load(text)).collect()
        };
        match modules {
            Ok(modules) => self.code.modules = modules,
            Err(error) => {
                return self.unsupported(format!(
                    "the simulator cannot load the compiled kernels: {error}"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn register_module(&mut self) -> Answer {
        self.code.registered_modules += 1;
        self.result = self.code.registered_modules as u64;
        Ok(())
    }

    pub(super) fn register_kernel(
        &mut self,
        module: u64,
        stub: u64,
        name: u64,
        length: u64,
    ) -> Answer {
        let name = self.host.read_text(name, length)?;
        let entry = self.code.modules_for(module).find_map(|module| {
            let shared_limit = DEFAULT_SHARED_BYTES
                .saturating_sub(module.kernel(&name)?.static_shared_bytes() as u32);
            Some(Entry {
                module: module.clone(),
                name: name.clone(),
                shared_limit,
            })
        });
        if let Some(entry) = entry {
            self.code.kernels.entry(stub).or_insert(entry);
        }
        Ok(())
    }

    /// For a managed variable, `symbol` is where the host keeps its address.
    pub(super) fn register_variable(
        &mut self,
        module: u64,
        symbol: u64,
        name: u64,
        length: u64,
        managed: bool,
    ) -> Answer {
        let name = self.host.read_text(name, length)?;
        let variable = self
            .code
            .modules_for(module)
            .find_map(|module| module.variable(&name));
        let Some(range) =
            variable.map(|variable| variable.address()..variable.address() + variable.size())
        else {
            return Ok(());
        };
        if managed {
            self.map(range.clone())?;
            self.download(range.start, range.start, range.end - range.start)?;
            self.mirrors.expose_by(&range.start.to_ne_bytes());
            self.put_word(symbol, range.start)?;
        }
        self.code
            .variables
            .insert(if managed { range.start } else { symbol }, range);
        Ok(())
    }

    /// Where a symbol lies on the device.
    pub(super) fn variable(&mut self, symbol: u64) -> Answer<Range<u64>> {
        if let Some(range) = self.code.variables.get(&symbol) {
            return Ok(range.clone());
        }
        let finding = self.bad_copy(format!(
            "the symbol given to `{}` is no `__device__` or `__constant__` variable",
            self.name
        ));
        let help = "name the variable itself, with no `&`, quotes or index; memory from \
            `cudaMalloc` takes `cudaMemcpy`";
        self.refuse(Status::InvalidSymbol, finding.help(help))
    }

    pub(super) fn entry(&mut self, stub: u64) -> Answer<Entry> {
        match self.code.kernels.get(&stub) {
            Some(entry) => Ok(entry.clone()),
            None => {
                let finding = self.error_here(
                    Kind::BadLaunch,
                    format!("`{}` is given a function that is no kernel", self.name),
                    "",
                );
                self.refuse(
                    Status::InvalidDeviceFunction,
                    finding.help(
                        "a kernel is declared `__global__`, and compiled whether or not \
                         `__CUDA_ARCH__` is set",
                    ),
                )
            }
        }
    }

    pub(super) fn set_kernel_attribute(&mut self, stub: u64, which: i32, value: i32) -> Answer {
        let entry = self.entry(stub)?;
        if which == MAX_DYNAMIC_SHARED_ATTRIBUTE {
            let most = limits::MAX_SHARED_BYTES
                .saturating_sub(entry.kernel().static_shared_bytes() as u32);
            let shared_limit = u32::try_from(value)
                .ok()
                .filter(|&value| value <= most)
                .ok_or(Status::InvalidValue)?;
            self.code.kernels.insert(
                stub,
                Entry {
                    shared_limit,
                    ..entry
                },
            );
        }
        Ok(())
    }

    /// Fills the leading fields of a `cudaFuncAttributes`, which every toolkit lays out alike.
    pub(super) fn kernel_attributes(&mut self, out: u64, stub: u64, size: u64) -> Answer {
        let entry = self.entry(stub)?;
        let (kernel, arch) = (entry.kernel(), self.program.arch);
        let (shared, constant, local) = (kernel.static_shared_bytes(), 0, kernel.local_bytes());
        let threads = kernel
            .max_threads()
            .unwrap_or(limits::MAX_THREADS_PER_BLOCK);
        let (cache_mode, no_carveout) = (0, u32::MAX);
        let mut bytes = [shared, constant, local].map(u64::to_ne_bytes).concat();
        bytes.extend(
            [
                threads,
                REGISTERS_PER_THREAD,
                arch,
                arch,
                cache_mode,
                entry.shared_limit,
                no_carveout,
            ]
            .map(u32::to_ne_bytes)
            .concat(),
        );
        bytes.resize(size as usize, 0);
        self.put(out, &bytes)
    }

    pub(super) fn occupancy(
        &mut self,
        out: u64,
        stub: u64,
        threads: i32,
        dynamic_shared: u64,
    ) -> Answer {
        let entry = self.entry(stub)?;
        let threads = u32::try_from(threads)
            .ok()
            .filter(|&threads| threads > 0)
            .ok_or(Status::InvalidValue)?;
        let most_threads = entry
            .kernel()
            .max_threads()
            .unwrap_or(limits::MAX_THREADS_PER_BLOCK);
        let fits = threads <= most_threads && dynamic_shared <= entry.shared_limit.into();
        let blocks = if fits {
            blocks_per_multiprocessor(
                threads,
                entry.kernel().static_shared_bytes() as u32 + dynamic_shared as u32,
            )
        } else {
            0
        };
        self.put_int(out, blocks as i32)
    }
}
