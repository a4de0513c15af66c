//! Host allocations that fail with an error, where the system would kill the process later.

use bytemuck::Pod;

use crate::{Error, Result};

/// Smaller allocations are not worth reading the system's tables for.
const CHECKED_BYTES: u128 = 256 << 20;

fn refusal(bytes: u128) -> Error {
    Error::OutOfMemory {
        device: "cpu".into(),
        bytes,
    }
}

/// Refuses `bytes` if they would not fit.
pub fn check(bytes: u128) -> Result<()> {
    if bytes >= CHECKED_BYTES && available().is_some_and(|free| bytes > free.into()) {
        return Err(refusal(bytes));
    }
    Ok(())
}

pub fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = len as u128 * size_of::<T>() as u128;
    check(bytes)?;
    let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| refusal(bytes))?;
    prefer_huge_pages(bytemuck::cast_slice_mut(&mut values));
    Ok(values)
}

pub fn copied<T: Pod>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = zeroed(values.len())?;
    copy.copy_from_slice(values);
    Ok(copy)
}

pub fn filled<T: Pod>(len: usize, value: T) -> Result<Vec<T>> {
    let mut values = zeroed(len)?;
    values.fill(value);
    Ok(values)
}

/// Free memory and swap, within a container's limit.
pub fn available() -> Option<u64> {
    let table = std::fs::read_to_string("/proc/meminfo").ok()?;
    let field = |name: &str| {
        let line = table.lines().find_map(|line| line.strip_prefix(name))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    let system = field("MemAvailable:")? + field("SwapFree:").unwrap_or(0);
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    Some(
        limit
            .and_then(|limit| limit.trim().parse().ok())
            .map_or(system, |limit| system.min(limit)),
    )
}

/// Faulting in 4 KiB pages costs more than most operations that fill them.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes.len() >= 2 * HUGE_PAGE {
        let start = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let pages = &mut bytes[start..];
        let len = pages.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is ours, and the advice changes neither its contents nor its rights.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_bytes: &mut [u8]) {}
