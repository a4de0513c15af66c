//! Refuses what cannot fit before it is allocated. Linux grants more memory than it has and kills
//! the process later, so a failed allocation is no guard.

use std::{fmt, fs, path::Path};

use crate::{Error, Result};

/// Needs below this are granted without asking the system.
const TRIVIAL: u128 = 4 << 20;

/// A number of bytes, displayed for people: `1.5 GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u128);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut size = self.0 as f64;
        if size < 1000.0 {
            return write!(f, "{size} bytes");
        }
        for unit in ["kB", "MB", "GB", "TB", "PB", "EB"] {
            size /= 1000.0;
            if size < 999.95 {
                return write!(f, "{size:.1} {unit}");
            }
        }
        write!(f, "{:.1e} bytes", self.0 as f64)
    }
}

/// The number after `key` in a file of the kernel's.
fn figure(file: impl AsRef<Path>, key: &str) -> Option<u128> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| {
        line.strip_prefix(key)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

/// The room under the tightest limit of the process's control groups. Their page cache gives way
/// when asked, so only anonymous memory counts as used.
fn room_in_cgroups() -> Option<u128> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let hierarchies = [
        ("0::/", "/sys/fs/cgroup", "memory.max", "anon "),
        (
            ":memory:/",
            "/sys/fs/cgroup/memory",
            "memory.limit_in_bytes",
            "total_rss ",
        ),
    ];
    let rooms = hierarchies
        .into_iter()
        .filter_map(|(marker, root, limit, used)| {
            let (_, group) = groups.lines().find_map(|line| line.split_once(marker))?;
            let rooms = Path::new(group).ancestors().filter_map(|group| {
                let folder = Path::new(root).join(group);
                let used = figure(folder.join("memory.stat"), used).unwrap_or(0);
                Some(figure(folder.join(limit), "")?.saturating_sub(used))
            });
            rooms.min()
        });
    rooms.min()
}

fn room_in_address_space() -> Option<u128> {
    let limit = figure("/proc/self/limits", "Max address space")?;
    Some(limit.saturating_sub(figure("/proc/self/status", "VmSize:")? * 1024))
}

fn room_under_users_limit() -> Result<Option<u128>> {
    let Some(text) = std::env::var("WARPMAT_MAX_MEMORY_MB")
        .ok()
        .filter(|text| !text.is_empty())
    else {
        return Ok(None);
    };
    let megabytes: u64 = text
        .parse()
        .map_err(|_| Error::invalid("WARPMAT_MAX_MEMORY_MB must be a whole number of megabytes"))?;
    let used = figure("/proc/self/status", "RssAnon:").unwrap_or(0) * 1024;
    Ok(Some(
        (u128::from(megabytes) * 1_000_000).saturating_sub(used),
    ))
}

/// Checks that `bytes` more of memory can be had for `what`, as in "a dense 3x4 matrix".
///
/// # Errors
///
/// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if the machine, the control group, the
/// address space or `WARPMAT_MAX_MEMORY_MB` leaves less.
pub fn ensure_memory(bytes: u128, what: &str) -> Result<()> {
    if bytes < TRIVIAL {
        return Ok(());
    }
    let rooms = [
        figure("/proc/meminfo", "MemAvailable:").map(|kib| kib * 1024),
        room_in_cgroups(),
        room_in_address_space(),
        room_under_users_limit()?,
    ];
    let free = rooms
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(isize::MAX as u128);
    if bytes > free {
        let (bytes, free) = (Bytes(bytes), Bytes(free));
        return Err(Error::too_large(format!(
            "{what} needs {bytes} of memory, and {free} is free"
        )));
    }
    Ok(())
}

fn out_of_memory(what: &str) -> Error {
    Error::too_large(format!("there is not enough memory for {what}"))
}

/// `count` zeros, whose pages are not touched yet.
pub(crate) fn zeros<T: bytemuck::Zeroable>(count: u128, what: &str) -> Result<Vec<T>> {
    ensure_memory(count.saturating_mul(size_of::<T>() as u128), what)?;
    let mut values = bytemuck::try_zeroed_vec(count as usize).map_err(|()| out_of_memory(what))?;
    prefer_huge_pages(&mut values);
    Ok(values)
}

/// Makes room for `more` values in a list whose final length is unknown. As much again must be
/// free, so that an endless input is refused well before the machine is in trouble.
pub(crate) fn grow<T>(values: &mut Vec<T>, more: usize, what: &str) -> Result<()> {
    if values.capacity() - values.len() < more {
        let more = more.max(values.len() / 2);
        ensure_memory(
            2 * more as u128 * size_of::<T>() as u128,
            &format!("going on with {what}"),
        )?;
        values
            .try_reserve_exact(more)
            .map_err(|_| out_of_memory(what))?;
    }
    Ok(())
}

/// An empty list with room for `count` values.
pub(crate) fn with_room<T>(count: u128, what: &str) -> Result<Vec<T>> {
    ensure_memory(count.saturating_mul(size_of::<T>() as u128), what)?;
    let mut values = Vec::new();
    values
        .try_reserve_exact(count as usize)
        .map_err(|_| out_of_memory(what))?;
    prefer_huge_pages(&mut values);
    Ok(values)
}

/// Faulting a large buffer in by small pages takes longer than reading a cached file into it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages<T>(values: &mut Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = values.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length =
        (values.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        let advice = rustix::mm::Advice::LinuxHugepage;
        // SAFETY: the range lies inside the vector's allocation, and this advice changes no byte.
        let _ = unsafe { rustix::mm::madvise(start.add(skipped).cast(), length, advice) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut Vec<T>) {}
