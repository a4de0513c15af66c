//! Allocating and freeing.

use warpmat_sim::{Allocation, Kind, limits};

use super::memory::{Block, Memory, Record};
use super::order::Footprint;
use super::{Answer, Runtime, Status};

const PITCH_ALIGNMENT: u64 = 512;

/// Up to here, memory that the simulator lacks could be had on a real card.
const LARGEST_CARD: u64 = 192 << 30;

impl Runtime<'_> {
    pub(super) fn allocate(&mut self, out: u64, size: u64, memory: Memory) -> Answer {
        // The host's writes cannot be followed, so memory that it can reach counts as set.
        let allocation = if memory == Memory::Device {
            Allocation::new(size)
        } else {
            Allocation::new(size).zeroed()
        };
        self.allocate_into(out, size, allocation, memory)
    }

    pub(super) fn allocate_async(&mut self, out: u64, size: u64, stream: u64) -> Answer {
        self.stream(stream)?;
        self.allocate(out, size, Memory::Device)
    }

    pub(super) fn allocate_pitched(
        &mut self,
        out: u64,
        pitch_out: u64,
        width: u64,
        rows: u64,
    ) -> Answer {
        let pitch = width
            .div_ceil(PITCH_ALIGNMENT)
            .saturating_mul(PITCH_ALIGNMENT);
        self.put_word(pitch_out, pitch)?;
        self.allocate_into(
            out,
            pitch.saturating_mul(rows),
            Allocation::pitched(width, pitch, rows),
            Memory::Device,
        )
    }

    /// `out` is a `cudaPitchedPtr`: the address, the pitch, the width and the height.
    pub(super) fn allocate_3d(&mut self, out: u64, width: u64, height: u64, depth: u64) -> Answer {
        self.put(
            out,
            [0, 0, width, height].map(u64::to_ne_bytes).as_flattened(),
        )?;
        self.allocate_pitched(out, out + 8, width, height.saturating_mul(depth))
    }

    fn allocate_into(
        &mut self,
        out: u64,
        size: u64,
        allocation: Allocation,
        memory: Memory,
    ) -> Answer {
        self.put_word(out, 0)?;
        if size == 0 {
            return Ok(());
        }
        if size > LARGEST_CARD {
            self.failed_allocation = Some((self.site.clone(), size));
            return Err(Status::MemoryAllocation.into());
        }
        let Ok(address) = self.machine.alloc(allocation) else {
            let in_use = self.machine.memory_in_use();
            let limit = limits::MEMORY >> 30;
            return self.unsupported(format!(
                "{size} more bytes, with {in_use} in use, do not fit in the simulator's {limit} GiB"
            ));
        };
        if memory != Memory::Device {
            self.map(address..address + size)?;
        }
        let variable = self
            .host
            .buffer_at(out)?
            .filter(|variable| variable.size() == 8);
        let name = variable
            .map(|variable| variable.name)
            .filter(|name| !name.is_empty() && name != "<unknown>");
        self.allocations.insert(
            address,
            Record {
                memory,
                name,
                site: self.site.clone(),
                last_launch: None,
                gap: None,
            },
        );
        Ok(self.host.write(out, &address.to_ne_bytes())?)
    }

    pub(super) fn free(&mut self, address: u64, pinned: bool) -> Answer {
        if address == 0 {
            return Ok(());
        }
        let block = self.block_to_free(address, pinned)?;
        self.synchronize_device()?;
        self.release(&block)
    }

    pub(super) fn free_async(&mut self, address: u64, stream: u64) -> Answer {
        let stream = self.stream(stream)?;
        if address == 0 {
            return Ok(());
        }
        let block = self.block_to_free(address, false)?;
        self.issue(
            stream,
            "`cudaFreeAsync`".into(),
            Footprint::of_copy(vec![block.range()], Vec::new()),
        )?;
        self.release(&block)
    }

    pub(super) fn free_everything(&mut self) -> Answer {
        let live = self
            .machine
            .objects()
            .map(|object| object.address())
            .filter(|address| self.allocations.contains_key(address));
        let blocks: Vec<_> = live
            .filter_map(|address| self.block_near(address))
            .collect();
        blocks.iter().try_for_each(|block| self.release(block))
    }

    fn release(&mut self, block: &Block) -> Answer {
        if block.memory != Memory::Device {
            self.unmap(block.range())?;
        }
        Ok(self.machine.free(block.object.address())?)
    }

    fn block_to_free(&mut self, address: u64, pinned: bool) -> Answer<Block> {
        let call = self.name;
        let Some(block) = self.block_near(address) else {
            let finding = match self.host.buffer_at(address)? {
                Some(buffer) => self
                    .error_here(
                        Kind::BadPointer,
                        format!(
                            "`{call}` is given {}, which CUDA did not allocate",
                            buffer.title()
                        ),
                        "",
                    )
                    .help(
                        "give it the very pointer that CUDA returned; memory from `malloc` takes \
                         `free`, and from `new`, `delete`",
                    ),
                None => self
                    .error_here(
                        Kind::BadPointer,
                        format!("`{call}` is given {address:#x}, which CUDA did not allocate"),
                        "",
                    )
                    .help("check that this pointer was ever set"),
            };
            return self.refuse(Status::InvalidValue, finding);
        };
        let title = &block.title;
        let (message, help) = if block.object.is_freed() {
            (
                format!("{title} is freed twice"),
                "free each allocation once; look for a copied pointer, or a copied object \
                 whose destructor frees",
            )
        } else if block.object.is_variable() {
            (
                format!("`{call}` is given {title}"),
                "a variable is never freed: remove this call",
            )
        } else if address != block.object.address() {
            let offset = address.wrapping_sub(block.object.address()) as i64;
            (
                format!("`{call}` is given a pointer {offset} bytes into {title}"),
                "keep the pointer that the allocation returned, and free that",
            )
        } else if pinned != (block.memory == Memory::Pinned) {
            (
                format!("`{call}` is given {title}"),
                "pinned memory takes `cudaFreeHost`; device and managed memory take `cudaFree`",
            )
        } else {
            return Ok(block);
        };
        let finding = block.with_history(self.error_here(Kind::BadPointer, message, ""));
        self.refuse(Status::InvalidValue, finding.help(help))
    }

    pub(super) fn memory_info(&mut self, free: u64, total: u64) -> Answer {
        self.put_word(
            free,
            limits::MEMORY.saturating_sub(self.machine.memory_in_use()),
        )?;
        self.put_word(total, limits::MEMORY)
    }

    /// `out` is a `cudaPointerAttributes`: the type, the device, and the address on each side.
    pub(super) fn pointer_attributes(&mut self, out: u64, address: u64) -> Answer {
        let block = self
            .block_near(address)
            .filter(|block| !block.object.is_freed() && block.range().contains(&address));
        let (kind, device, on_device, on_host) = match block.map(|block| block.memory) {
            Some(Memory::Device) => (2, 0, address, 0),
            Some(Memory::Managed) => (3, 0, address, address),
            _ if self.mirrors.containing(address).is_some() => (1, 0, address, address),
            _ => (0, -2, 0, address),
        };
        self.put_int(out, kind)?;
        self.put_int(out + 4, device)?;
        self.put_word(out + 8, on_device)?;
        self.put_word(out + 16, on_host)
    }
}
