use super::BatchSandwich;
use crate::dense::small::cpu::{SmallJob, add, dispatch, load, mirror_upper, multiply, store};
use crate::device::host::interrupt::Interrupt;
use crate::device::record;
use crate::{BatchViewMut, Result, Scalar};

/// Both products of each small sandwich, with nothing written between them.
pub fn fused<T: Scalar>(sandwich: &BatchSandwich<T>, out: BatchViewMut<T>) -> Result<()> {
    record("cpu small sandwiches");
    let (r, n) = sandwich.t.first.shape();
    let interrupt = Interrupt::current();
    out.for_each_group(r * n * (r + n), |first, out| {
        if !interrupt.is_set() {
            dispatch(
                r.max(n),
                Group {
                    sandwich,
                    first,
                    out,
                },
            );
        }
    });
    interrupt.check()
}

struct Group<'a, 'o, T: Scalar> {
    sandwich: &'a BatchSandwich<'a, T>,
    first: usize,
    out: BatchViewMut<'o, T>,
}

impl<T: Scalar> SmallJob for Group<'_, '_, T> {
    #[inline(always)]
    fn run<const SIDE: usize>(mut self) {
        let BatchSandwich {
            t,
            m,
            addend,
            is_symmetric,
            ..
        } = *self.sandwich;
        let (r, n) = t.first.shape();
        let (mut left, mut right) = (load::<T, SIDE>(t.first), load(t.first.t()));
        for index in 0..self.out.count {
            let item = self.first + index;
            if !t.is_shared() {
                left = load(t.item(item));
                right = std::array::from_fn(|row| std::array::from_fn(|col| left[col][row]));
            }
            let mut middle = load(m.item(item));
            if is_symmetric {
                mirror_upper(&mut middle);
            }
            let mut result = multiply(&left, &multiply(&middle, &right, n, n), r, n);
            if let Some(addend) = addend {
                add(&mut result, &load(addend.item(item)));
            }
            if is_symmetric {
                mirror_upper(&mut result);
            }
            store(&result, self.out.item(index));
        }
    }
}
