//! What one warp's access costs, by the rules that NVIDIA gives for its GPUs since Volta.

use crate::lanes::{Lanes, each, has};

const SECTOR: u64 = 32;
const BANKS: usize = 32;

/// The different values among some lanes' addresses, each divided by `unit`.
fn distinct(addresses: &Lanes, lanes: u32, unit: u64, buffer: &mut Lanes) -> usize {
    let (mut count, mut is_sorted) = (0, true);
    for lane in each(lanes) {
        let value = addresses[lane] >> unit.ilog2();
        if count == 0 || buffer[count - 1] != value {
            is_sorted &= count == 0 || buffer[count - 1] < value;
            buffer[count] = value;
            count += 1;
        }
    }
    if is_sorted {
        return count;
    }
    buffer[..count].sort_unstable();
    let mut kept = 1;
    for index in 1..count {
        if buffer[index] != buffer[kept - 1] {
            buffer[kept] = buffer[index];
            kept += 1;
        }
    }
    kept
}

/// How many different addresses the lanes have.
pub(super) fn different(addresses: &Lanes, lanes: u32) -> u64 {
    distinct(addresses, lanes, 1, &mut [0; 32]) as u64
}

/// The sectors of global memory that an access touches, and the fewest that could hold its bytes.
pub(super) fn sectors(addresses: &Lanes, lanes: u32, bytes: u32) -> (u64, u64) {
    let mut sorted = [0; 32];
    let count = distinct(addresses, lanes, 1, &mut sorted);
    let touched = sorted[..count].chunk_by(|a, b| a / SECTOR == b / SECTOR);
    let fewest = (count as u64 * u64::from(bytes)).div_ceil(SECTOR);
    (touched.count() as u64, fewest)
}

/// The wavefronts of an access to shared memory, and as many as it takes with no bank conflict.
///
/// A warp is served in groups of lanes that want 128 bytes. Groups of a load are twice as large if
/// every lane shares its address with its neighbour, or every lane with the one two further on.
pub(super) fn wavefronts(addresses: &Lanes, lanes: u32, bytes: u32, is_load: bool) -> (u64, u64) {
    let is_paired = |distance: usize| {
        each(lanes).all(|lane| {
            !has(lanes, lane ^ distance) || addresses[lane] == addresses[lane ^ distance]
        })
    };
    let merges = bytes > 4 && is_load && (is_paired(1) || is_paired(2));
    let unit = u64::from(bytes.max(4));
    let group = (128 / unit as u32) << u32::from(merges);
    let (mut total, mut fewest, mut buffer) = (0, 0, [0; 32]);
    for first in (0..32).step_by(group as usize) {
        let members = lanes & (u32::MAX >> (32 - group)) << first;
        let count = distinct(addresses, members, unit, &mut buffer);
        // Aligned accesses of one size share all their banks or none.
        let (mut depths, places) = ([0u8; BANKS], 128 / unit);
        for value in &buffer[..count] {
            depths[(value & (places - 1)) as usize] += 1;
        }
        total += u64::from(depths.into_iter().max().unwrap_or(0));
        fewest += u64::from(members != 0);
    }
    (total, fewest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Vec<i64> {
        Vec::from_iter(text.split(' ').map(|word| word.parse().unwrap()))
    }

    /// `record_counts.py`, among the tests of `warpmat profile`, writes the table.
    #[test]
    fn wide_accesses_take_an_h100s_wavefronts() {
        let patterns = Vec::from_iter(include_str!("h100.txt").lines().skip(1));
        assert!(patterns.len() > 100);
        let mut differences = String::new();
        for pattern in patterns {
            let (elements, cards) = pattern.split_once(": ").unwrap();
            let elements = numbers(elements);
            let lanes = (0..32).map(|lane| u32::from(elements[lane] >= 0) << lane);
            let lanes = lanes.sum();
            let ours = [(8, true), (8, false), (16, true), (16, false)].map(|(bytes, is_load)| {
                let address = |lane: usize| elements[lane].max(0) as u64 * u64::from(bytes);
                wavefronts(&std::array::from_fn(address), lanes, bytes, is_load).0 as i64
            });
            if numbers(cards) != ours {
                differences += &format!("{pattern}, and we count {ours:?}\n");
            }
        }
        assert!(differences.is_empty(), "{differences}");
    }
}
