//! Which bits of a result are unset, given those of its operands.

use super::{Origin, Taint};
use crate::exec::Step;
use crate::lanes::{Lanes, each, has, low_bits};
use crate::program::Compute;

/// How an operation passes unset bits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    /// Any unset bit spoils the whole result.
    Everywhere,
    /// It only moves the bits of its first so many operands about, as the others say.
    Moves(u8),
    /// Each bit of the result depends on that bit of the operands.
    Bitwise,
    /// Bitwise, and a zero that is set decides its bit.
    And,
    /// Bitwise, and a one that is set decides its bit.
    Or,
    /// Bitwise, by a truth table.
    Table,
    /// Carries take an unset bit to all above it.
    Upwards,
    /// A factor of zero decides the product.
    Product,
}

impl Step<'_> {
    /// Writes a result whose operands have unset bits in some lanes.
    #[cold]
    pub(crate) fn set_tainted(&mut self, compute: &Compute, results: &Lanes, lanes: u32) {
        let Compute {
            operation,
            to,
            from,
        } = *compute;
        let masks = from.map(|source| self.unset(source));
        let values = from.map(|source| *self.values(source));
        let mut bits = [[0; 32]; 4];
        for (index, source) in from.into_iter().enumerate() {
            for lane in each(masks[index]) {
                bits[index][lane] = self.warp.rows.taint(self.base + source.index(), lane).bits;
            }
        }
        let mut taints = [Taint::NONE; 32];
        for index in (0..4).filter(|&index| masks[index] != 0) {
            let (spoiled, is_copy) = spoiled_by(index, compute, &values, &bits, lanes);
            // A store to part of a word does not read the rest.
            let is_kept = is_copy
                && from[index].index() == to as usize
                && operation.spread == Spread::Moves(2);
            for lane in each(masks[index]) {
                let bits = spoiled[lane] & low_bits(operation.bits.into());
                let origin = match (bits, is_kept) {
                    (0, _) => continue,
                    (_, true) => self.warp.rows.taint(self.base + to as usize, lane).origin,
                    _ => Origin(self.read_taint(from[index], lane).origin.0 | u32::from(!is_copy)),
                };
                let taint = Taint { bits, origin };
                taints[lane] = if taints[lane].origin.is_unread() {
                    taint.or(taints[lane])
                } else {
                    taints[lane].or(taint)
                };
            }
        }
        self.set(to, results);
        for lane in (0..32).filter(|&lane| has(lanes, lane)) {
            self.warp
                .rows
                .set_taint(self.base + to as usize, lane, taints[lane]);
        }
    }
}

/// The bits of the result that one operand spoils, and whether they are mere copies of its own.
fn spoiled_by(
    index: usize,
    compute: &Compute,
    values: &[Lanes; 4],
    bits: &[Lanes; 4],
    lanes: u32,
) -> (Lanes, bool) {
    let (operation, own) = (compute.operation, &bits[index]);
    let run = |operands: [&Lanes; 4]| {
        let mut out = [0; 32];
        (operation.function)(&mut out, operands, lanes, operation.mode);
        out
    };
    let other = |lane: usize| (values[index ^ 1][lane], bits[index ^ 1][lane]);
    let spoiled = match operation.spread {
        Spread::Moves(moved) if index < moved.into() => {
            let operand = |at: usize| match at {
                _ if at == index => own,
                _ if at < moved.into() => &[0; 32],
                _ => &values[at],
            };
            return (run([0, 1, 2, 3].map(operand)), true);
        }
        Spread::Bitwise => *own,
        Spread::And => std::array::from_fn(|lane| own[lane] & (other(lane).0 | other(lane).1)),
        Spread::Or => std::array::from_fn(|lane| own[lane] & (!other(lane).0 | other(lane).1)),
        Spread::Table => {
            // Where flipping the unset bits changes the result, or others are unset too.
            let flipped: Lanes = std::array::from_fn(|lane| values[index][lane] ^ own[lane]);
            let before = run(values.each_ref());
            let after =
                run([0, 1, 2, 3].map(|at| if at == index { &flipped } else { &values[at] }));
            let others = |lane: usize| {
                (0..3)
                    .filter(|&at| at != index)
                    .fold(0, |any, at| any | bits[at][lane])
            };
            std::array::from_fn(|lane| own[lane] & (before[lane] ^ after[lane] | others(lane)))
        }
        Spread::Upwards => own.map(|bits| bits | bits.wrapping_neg()),
        Spread::Product if index < 2 => {
            let is_zero = |lane| (other(lane).0 | other(lane).1) & operation.mode.ty.mask() == 0;
            std::array::from_fn(|lane| if is_zero(lane) { 0 } else { !0 })
        }
        _ => [!0; 32],
    };
    (spoiled, false)
}
