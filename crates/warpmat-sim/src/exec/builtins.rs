//! The functions that the driver gives kernels: `printf`, `assert`, `malloc` and `free`.

use super::transfer::Action;
use super::{Flow, Step, Stop, format};
use crate::Allocation;
use crate::alu::Type;
use crate::checks::uninit::Use;
use crate::lanes::{Lanes, each, first};
use crate::memory::Role;
use crate::program::{Access, Builtin, Call, Source, Strength};

/// What one block may print between pauses. A GPU drops output too, after 1 MiB.
const MAX_OUTPUT: usize = 16 << 20;
const MAX_STRING: u64 = 1 << 16;

/// The memory behind one lane's `printf`.
struct Arguments<'a, 's> {
    step: &'a mut Step<'s>,
    next: u64,
}

impl format::Arguments for Arguments<'_, '_> {
    type Error = Stop;

    fn next(&mut self, bytes: u32) -> Flow<u64> {
        let address = self.next.wrapping_add(u64::from(bytes) - 1) & !(u64::from(bytes) - 1);
        self.next = address.wrapping_add(bytes.into());
        self.step.read_one(address, bytes)
    }

    fn string(&mut self, address: u64, limit: usize) -> Flow<Vec<u8>> {
        self.step.read_string(address, limit as u64)
    }
}

impl Step<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, call: &Call) -> Flow {
        let (all, mut results) = (self.lanes, [0; 32]);
        let operands = self.wide_argument(call, 0);
        match builtin {
            Builtin::Printf => {
                let lists = self.wide_argument(call, 2);
                for lane in each(all) {
                    self.lanes = 1 << lane;
                    let pattern = self.read_string(operands[lane], MAX_STRING)?;
                    let (text, count) = format::print(
                        &pattern,
                        &mut Arguments {
                            step: self,
                            next: lists[lane],
                        },
                    )?;
                    self.block.steps += (pattern.len() + text.len()) as u64 * 4;
                    if self.block.output.len() < MAX_OUTPUT {
                        self.block.output.extend(text);
                    }
                    results[lane] = count;
                }
            }
            Builtin::Assert => {
                self.lanes = 1 << first(all);
                let condition = self.read_string(operands[first(all)], MAX_STRING)?;
                self.lanes = all;
                return Err(self.report_assertion(&String::from_utf8_lossy(&condition)));
            }
            Builtin::Malloc => {
                self.worker.require_order()?;
                for lane in each(all) {
                    let allocation = Allocation::new(operands[lane]).role(Role::Heap);
                    results[lane] = self
                        .launch
                        .memory
                        .memory()
                        .alloc(allocation, Some(self.location()))
                        .unwrap_or(0);
                }
            }
            Builtin::Free => {
                self.worker.require_order()?;
                each(all).for_each(|lane| self.free(lane, operands[lane]));
            }
        }
        self.lanes = all;
        for (shift, &row) in [0, 32].into_iter().zip(&call.results) {
            self.set(row, &results.map(|result| result >> shift));
        }
        Ok(())
    }

    fn free(&mut self, lane: usize, address: u64) {
        if self.launch.memory.free(address, self.location()) {
            self.worker.tables.remove(&address);
        } else if address != 0 {
            self.report_bad_free(lane, address);
        }
    }

    /// The 64 bits that start at one of a call's rows.
    fn wide_argument(&mut self, call: &Call, row: usize) -> Lanes {
        let [low, high] =
            [row, row + 1].map(|row| *self.decisive(call.arguments[row], Use::Address));
        std::array::from_fn(|lane| high[lane] << 32 | low[lane] & 0xffff_ffff)
    }

    /// A checked read by the one active lane, of something that the user will see.
    fn read_one(&mut self, address: u64, bytes: u32) -> Flow<u64> {
        let (base, strength) = (Source::ZERO, Strength::Plain);
        let access = Access {
            base,
            offset: 0,
            narrow: false,
            in_shared: false,
            ty: Type::U8,
            bytes,
            strength,
        };
        self.transfer(&access, Action::Read, &[address; 32])?;
        let lane = first(self.lanes);
        self.report_use(self.worker.packet.taint(lane, 0), lane, Use::Print);
        Ok(self.worker.packet.words[0][lane] & crate::lanes::low_bits(bytes * 8))
    }

    fn read_string(&mut self, address: u64, limit: u64) -> Flow<Vec<u8>> {
        let mut text = Vec::new();
        for offset in 0..limit.min(MAX_STRING) {
            match self.read_one(address.wrapping_add(offset), 1)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }
}
