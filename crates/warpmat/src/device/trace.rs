//! Tells a caller which kernels and CPU paths did its work.

use std::cell::RefCell;

thread_local! {
    static STEPS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Runs `job` and names the kernels and CPU paths that it used on this thread, each once.
///
/// The names are for people, and may change. A traced f32 product on the tensor cores waits
/// for the GPU, to tell whether its data passed the guard.
///
/// # Examples
///
/// ```
/// let a = warpmat::Matrix::from_rows(&[[2.0]]);
/// let (product, steps) = warpmat::trace(|| a.matmul(&a));
/// assert!(product.is_ok() && !steps.is_empty());
/// ```
pub fn trace<R>(job: impl FnOnce() -> R) -> (R, Vec<String>) {
    struct Restore(Option<Vec<String>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            STEPS.set(self.0.take());
        }
    }

    let outer = Restore(STEPS.replace(Some(Vec::new())));
    let result = job();
    let steps = STEPS.take().unwrap_or_default();
    drop(outer);
    steps.iter().for_each(|step| record(step));
    (result, steps)
}

pub(crate) fn is_tracing() -> bool {
    STEPS.with_borrow(Option::is_some)
}

pub(crate) fn record(step: &str) {
    STEPS.with_borrow_mut(|steps| {
        if let Some(steps) = steps
            && !steps.iter().any(|known| known == step)
        {
            steps.push(step.to_owned());
        }
    });
}
