//! Global memory during a launch: copies of the pages that it touches, with their histories.
//!
//! Nothing reaches [`Memory`] before the launch is committed, so an attempt can be thrown away.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::contents::{Contents, PAGE};
use super::{Memory, Object, Pages, Role, page_base};
use crate::Location;
use crate::checks::race::History;

const PAGES_PER_CHUNK: usize = 32;

pub(crate) struct Page {
    pub contents: Arc<Contents>,
    pub history: History,
}

impl Page {
    pub fn new(contents: Option<Arc<Contents>>) -> Box<Self> {
        let contents = contents.unwrap_or_else(|| Arc::new(Contents::UNSET));
        Box::new(Self {
            contents,
            history: History::default(),
        })
    }

    pub fn size_in_memory(&self) -> usize {
        // The page that the launch started from stays too, with its own record of unset bits.
        let is_copy = Arc::strong_count(&self.contents) == 1;
        let contents = if is_copy {
            self.contents.size_in_memory()
        } else {
            0
        };
        size_of::<Self>() + contents + PAGE + self.history.size_in_memory()
    }
}

type Chunk = [Mutex<Option<Box<Page>>>; PAGES_PER_CHUNK];

/// One object's pages.
pub(crate) struct Table {
    pub object: Object,
    before: Arc<Pages>,
    chunks: Vec<OnceLock<Box<Chunk>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Table {
    #[inline(always)]
    pub fn with_page<R>(&self, index: usize, work: impl FnOnce(&mut Page) -> R) -> R {
        let chunk = self.chunks[index / PAGES_PER_CHUNK].get_or_init(Box::default);
        let mut page = lock(&chunk[index % PAGES_PER_CHUNK]);
        work(page.get_or_insert_with(|| Page::new(self.before[index].clone())))
    }
}

pub(crate) struct Working {
    memory: Mutex<Memory>,
    tables: Mutex<BTreeMap<u64, Arc<Table>>>,
}

impl Working {
    pub fn new(memory: Memory) -> Self {
        Self {
            memory: Mutex::new(memory),
            tables: Mutex::default(),
        }
    }

    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        lock(&self.memory)
    }

    /// The pages of the live object that a pointer came from.
    pub fn table_near(&self, address: u64) -> Option<Arc<Table>> {
        let memory = self.memory();
        let object = memory.near(address).filter(|object| !object.freed)?;
        let mut tables = lock(&self.tables);
        let table = tables.entry(object.address).or_insert_with(|| {
            let before = memory.objects[&object.address].pages.clone();
            let count = before.len().div_ceil(PAGES_PER_CHUNK);
            let chunks = std::iter::repeat_with(OnceLock::new).take(count).collect();
            Arc::new(Table {
                object: object.clone(),
                before,
                chunks,
            })
        });
        Some(table.clone())
    }

    /// Frees what a kernel's `malloc` returned, and says whether the address was such.
    pub fn free(&self, address: u64, at: Location) -> bool {
        let mut memory = self.memory();
        let is_heap = memory
            .near(address)
            .is_some_and(|object| object.role == Role::Heap);
        let freed = is_heap && memory.free(address, Some(at)).is_ok();
        if freed {
            lock(&self.tables).remove(&address);
        }
        freed
    }

    pub fn discard(&self) {
        lock(&self.tables).clear();
    }

    /// Keeps what the launch wrote, shows each touched page with its address in ascending order,
    /// and returns the memory with the bytes of shadow memory. No table may still be held.
    pub fn commit(self, mut inspect: impl FnMut(u64, &Page)) -> (Memory, u64) {
        let mut memory = std::mem::take(&mut *self.memory());
        let mut shadow = 0;
        let tables = std::mem::take(&mut *lock(&self.tables));
        for Table {
            object,
            before,
            chunks,
        } in tables.into_values().filter_map(Arc::into_inner)
        {
            drop(before);
            let stored = memory.objects.get_mut(&object.address);
            let Some(stored) = stored.filter(|stored| !stored.object.freed) else {
                continue;
            };
            let pages = Arc::make_mut(&mut stored.pages);
            shadow += size_of_val(&chunks[..]);
            for (number, chunk) in chunks.into_iter().enumerate() {
                let Some(chunk) = chunk.into_inner() else {
                    continue;
                };
                shadow += size_of::<Chunk>();
                for (index, slot) in (number * PAGES_PER_CHUNK..).zip(chunk.iter()) {
                    let Some(page) = lock(slot).take() else {
                        continue;
                    };
                    shadow += page.size_in_memory();
                    inspect(page_base(&object) + (index * PAGE) as u64, &page);
                    pages[index] = Some(page.contents);
                }
            }
        }
        (memory, shadow as u64)
    }
}
