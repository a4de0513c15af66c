//! Follows values into and out of memory.

use super::Tracer;
use crate::alu::atomic::Combine;
use crate::exec::{Home, Place, Transfer};
use crate::lanes::{self, each, first};
use crate::measure::history::graph::{Byte, Label, NOTHING, Node, Store, TOO_LARGE, Value};
use crate::program::texture::{TextureOp, TextureWork};
use crate::program::{Access, Source};

impl Tracer {
    /// The values that lanes find in shared or global memory, `offset` past their addresses.
    fn find(&mut self, at: &Place, transfer: &Transfer, offset: u64, bytes: u8) -> [Value; 32] {
        let is_global = matches!(transfer.target.home, Home::Global(_));
        let address = |lane: usize| transfer.addresses[lane] + offset;
        let (mut values, mut unwritten, mut mixed) = ([Value::default(); 32], 0, Vec::new());
        let cells = if is_global {
            &self.graph.global
        } else {
            &self.block.shared
        };
        let width = |value: Value| match self.graph.node(value.label()) {
            Node::Store(store, _) => store.bytes,
            _ => bytes,
        };
        for lane in each(transfer.lanes) {
            let found = cells.get(address(lane), bytes).unwrap_or_default();
            if found.is_empty() || found.iter().any(|cell| cell.label() == NOTHING) {
                unwritten |= 1 << lane;
            }
            match found {
                [] => {}
                [one, rest @ ..] if rest.iter().all(|cell| cell == one) && width(*one) == bytes => {
                    values[lane] = *one;
                }
                _ => {
                    let mut mix = [Byte::default(); 8];
                    for ((byte, cell), address) in mix.iter_mut().zip(found).zip(address(lane)..) {
                        *byte = Byte {
                            label: cell.label(),
                            lane: Some(cell.lane() as u8),
                            byte: (address % u64::from(width(*cell))) as u8,
                        };
                    }
                    mixed.push((lane, mix));
                }
            }
        }
        let input = match unwritten {
            1.. if is_global => self.input(at, transfer, unwritten, offset, bytes),
            _ => NOTHING,
        };
        each(unwritten).for_each(|lane| values[lane] = Value::new(input, lane));
        for (lane, mut mix) in mixed {
            let used = mix.iter_mut().take(bytes.into());
            used.filter(|byte| byte.label == NOTHING)
                .for_each(|byte| byte.label = input);
            values[lane] = Value::new(self.graph.mix(mix), lane);
        }
        values
    }

    fn input(
        &mut self,
        at: &Place,
        transfer: &Transfer,
        lanes: u32,
        offset: u64,
        bytes: u8,
    ) -> Label {
        let address = |lane: usize| transfer.addresses[lane] + offset;
        let (base, last) = each(lanes)
            .map(address)
            .fold((u64::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
        let end = last + u64::from(bytes);
        let read = (self.graph.read.entry(transfer.target.start)).or_insert(base..end);
        *read = read.start.min(base)..read.end.max(end);
        if last - base > u32::MAX.into() {
            return TOO_LARGE;
        }
        let offsets = self.graph.list(lanes, |lane| (address(lane) - base) as u32);
        self.graph.add(Node::Input {
            base,
            offsets,
            bytes,
            site: at.site(),
        })
    }

    /// The same for local memory, which is rows of four bytes.
    fn find_local(&mut self, at: &Place, byte: usize, bytes: u8, lane: usize) -> Value {
        let mut mix = [Byte::default(); 8];
        for (part, byte) in mix.iter_mut().take(bytes.into()).zip(byte..) {
            (part.label, part.byte) = (self.row(at, byte / 4), byte as u8 % 4);
        }
        if bytes == 4 || mix.iter().all(|part| part.label == NOTHING) {
            return Value::new(mix[0].label, lane);
        }
        Value::new(self.graph.mix(mix), lane)
    }

    fn read(&mut self, at: &Place, transfer: &Transfer, offset: u64, bytes: u8) -> [Value; 32] {
        let mut values = std::array::from_fn(|lane| Value::new(NOTHING, lane));
        match transfer.target.home {
            Home::Arguments => {}
            Home::Local { first_byte, .. } => {
                for lane in each(transfer.lanes) {
                    let inside = transfer.addresses[lane] + offset - transfer.target.start;
                    values[lane] = self.find_local(at, first_byte + inside as usize, bytes, lane);
                }
            }
            _ => values = self.find(at, transfer, offset, bytes),
        }
        values
    }

    pub(super) fn load(
        &mut self,
        at: &Place,
        transfer: &Transfer,
        offset: u64,
        bytes: u8,
    ) -> Label {
        let values = self.read(at, transfer, offset, bytes);
        self.graph.gather(transfer.lanes, &values, self.address)
    }

    fn describe(&mut self, at: &Place, value: Label, bytes: u8) -> Store {
        Store {
            value,
            address: self.address,
            tested: self.warp(at).tested,
            site: at.site(),
            block: self.block.number as u32,
            warp: at.warp.number as u8,
            bytes,
        }
    }

    /// Makes a node the last to have written some lanes' bytes.
    pub(super) fn write(
        &mut self,
        at: &Place,
        transfer: &Transfer,
        lanes: u32,
        part: (u64, u8),
        label: Label,
    ) {
        let (offset, bytes) = part;
        let address = |lane: usize| transfer.addresses[lane] + offset;
        let cells = match transfer.target.home {
            Home::Global(_) => &mut self.graph.global,
            Home::Local { first_byte, .. } => {
                let mut rest = lanes;
                while rest != 0 {
                    let own = transfer.addresses[first(rest)];
                    let alike = rest & lanes::matching(transfer.addresses, |other| other == own);
                    let byte = first_byte + (own + offset - transfer.target.start) as usize;
                    self.write_local(at, alike, byte, bytes.into(), label);
                    rest &= !alike;
                }
                return;
            }
            _ => &mut self.block.shared,
        };
        each(lanes).for_each(|lane| cells.set(address(lane), bytes, Value::new(label, lane)));
    }

    fn write_local(&mut self, at: &Place, lanes: u32, start: usize, bytes: usize, label: Label) {
        for row in start / 4..(start + bytes).div_ceil(4) {
            let mut mix = [Byte::default(); 8];
            for (part, byte) in mix.iter_mut().zip(row * 4..row * 4 + 4) {
                (part.label, part.byte) = match byte.checked_sub(start) {
                    Some(inside) if inside < bytes => (label, inside as u8),
                    _ => (self.row(at, row), byte as u8 % 4),
                };
            }
            let whole = match bytes {
                4 => label,
                _ if mix.iter().all(|part| part.label == NOTHING) => NOTHING,
                _ => self.graph.mix(mix),
            };
            self.set_row(at, row, lanes, whole);
        }
    }

    pub(super) fn store(&mut self, at: &Place, transfer: &Transfer, part: (u64, u8), value: Label) {
        // Only for global memory does it matter who wrote a constant.
        let label = match (value, self.address, &transfer.target.home) {
            (_, NOTHING, Home::Local { .. }) => value,
            (NOTHING, NOTHING, Home::Shared { .. }) => NOTHING,
            _ => {
                let store = self.describe(at, value, part.1);
                self.graph.add(Node::Store(store, None))
            }
        };
        self.write(at, transfer, transfer.lanes, part, label);
    }

    /// Returns what the lanes found. They take their turns in order.
    pub(super) fn update(
        &mut self,
        at: &Place,
        transfer: &Transfer,
        combine: Combine,
        from: [Source; 2],
    ) -> Label {
        let bytes = transfer.access.bytes as u8;
        let mut found = self.read(at, transfer, 0, bytes);
        let (operand, writers) = match combine {
            Combine::CompareAndSwap => (from[1], transfer.lanes & !transfer.unchanged),
            _ => (from[0], transfer.lanes),
        };
        let next = self.graph.next_label();
        let is_private = matches!(transfer.target.home, Home::Local { .. });
        for lane in each(if is_private { 0 } else { transfer.lanes }) {
            let own = transfer.addresses[lane];
            let alike = writers & lanes::matching(transfer.addresses, |other| other == own);
            if let Some(before) = (alike & ((1 << lane) - 1)).checked_ilog2() {
                found[lane] = Value::new(next, before as usize);
            }
        }
        let replaces = matches!(combine, Combine::CompareAndSwap | Combine::Exchange);
        let old = (!replaces).then(|| (self.graph.list_of_values(writers, &found), combine));
        let store = self.describe(at, self.label(at, operand), bytes);
        let label = self.graph.add(Node::Store(store, old));
        self.write(at, transfer, writers, (0, bytes), label);
        match label {
            TOO_LARGE => TOO_LARGE,
            _ => self.graph.gather(transfer.lanes, &found, self.address),
        }
    }

    /// One of the texels that a fetch blends. A result is a copy only of a lone one of its own type.
    pub(super) fn fetch(&mut self, at: &Place, transfer: &Transfer, texture: &TextureOp) {
        let Transfer { access, lanes, .. } = *transfer;
        let (is_copy, gathers) = match texture.work {
            TextureWork::Fetch(fetch) => (
                lanes & self.fetched == 0 && fetch.ty == access.ty,
                fetch.gathers,
            ),
            _ => (true, None),
        };
        self.fetched |= lanes;
        for ((offset, bytes), &to) in parts(access.bytes, access.ty.bytes()).zip(&texture.to) {
            let (row, texel) = (
                at.frame.base + to as usize,
                self.load(at, transfer, offset, bytes),
            );
            let label = if is_copy {
                texel
            } else {
                self.graph.join(texel, self.row(at, row))
            };
            self.set_row(at, row, lanes, label);
        }
        for &to in texture.to.iter().filter(|_| gathers.is_some()) {
            let label = self.graph.add(Node::Opaque(at.site()));
            self.set_row(at, at.frame.base + to as usize, lanes, label);
        }
    }

    pub(super) fn copy(&mut self, at: &Place, transfer: &Transfer, to: &Access) {
        for (word, part) in parts(to.bytes, 4).enumerate() {
            if transfer.action.writes() {
                self.address = self.label(at, to.base);
                self.store(at, transfer, part, self.copied[word]);
                continue;
            }
            let label = match transfer.access.bytes == to.bytes {
                true => self.load(at, transfer, part.0, part.1),
                false => self.graph.add(Node::Opaque(at.site())),
            };
            self.copied[word] = self.graph.blend(transfer.lanes, label, self.copied[word]);
        }
    }
}

/// The offset and size of each element of an access.
pub(super) fn parts(bytes: u32, element: u32) -> impl Iterator<Item = (u64, u8)> {
    let element = element.min(bytes);
    (0..bytes / element).map(move |index| (u64::from(index * element), element as u8))
}
