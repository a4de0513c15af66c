//! Lets another thread stop a long job.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Interrupt> = const { RefCell::new(Interrupt(None)) };
}

/// Runs `job`; long operations in it return [`Error::Interrupted`] soon after `stop` is set.
/// An output that was being written then holds unspecified values.
///
/// # Examples
///
/// ```
/// use std::sync::{Arc, atomic::AtomicBool};
/// use warpmat::{Error, Matrix};
///
/// let stop = Arc::new(AtomicBool::new(true));
/// let a = Matrix::from_rows(&[[2.0]]);
/// assert!(matches!(warpmat::interruptible(&stop, || a.matmul(&a)), Err(Error::Interrupted)));
/// ```
pub fn interruptible<R>(stop: &Arc<AtomicBool>, job: impl FnOnce() -> R) -> R {
    struct Restore(Interrupt);

    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.clone());
        }
    }

    let _outer = Restore(CURRENT.replace(Interrupt(Some(Arc::clone(stop)))));
    job()
}

/// The calling thread's flag, in a form that can go to worker threads.
#[derive(Clone)]
pub struct Interrupt(Option<Arc<AtomicBool>>);

impl Interrupt {
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    pub fn is_set(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    pub fn check(&self) -> Result<()> {
        if self.is_set() {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }
}
