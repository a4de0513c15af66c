use super::BatchSandwich;
use crate::dense::small::cpu::{Kernel, Layout, Need, Packed, Reader, blend};
use crate::device::host::simd::Ahead;
use crate::device::record;
use crate::{BatchViewMut, Result, Scalar};

/// Both products of each small sandwich, with what lies between them in the cache.
///
/// The lanes go across the batch at every size. Transposing and mirroring then move whole vectors,
/// and a symmetric result skips close to half of its second product.
pub fn fused<T: Scalar>(sandwich: &BatchSandwich<T>, out: BatchViewMut<T>) -> Result<()> {
    record("cpu small sandwiches");
    let ((r, n), is_symmetric) = (sandwich.t.first.shape(), sandwich.is_symmetric);
    let largest = r.max(n).pow(2);
    let layout = Layout::across::<T>(largest);
    let inner = Kernel::new(layout, (r, n, n), false);
    let outer = Kernel::new(layout, (r, r, n), is_symmetric);
    let steps = r * n * (r + n) / 8 + 3 * largest;
    out.try_for_each_group(layout.least_group(), steps, |first, out| {
        let reader = |batch, need| Reader::new(layout, batch, need);
        let mut t = reader(sandwich.t, Need::Any);
        let need = |plain| if is_symmetric { Need::Mirrored } else { plain };
        let mut m = reader(sandwich.m, need(Need::Any));
        let mut q = sandwich.addend.map(|q| reader(q, need(Need::Packed)));
        let (mut half, mut whole) = (Packed::new(&layout, (r, n)), Packed::new(&layout, (r, r)));
        for (items, out) in layout.rounds(first, out.first.host, r * r) {
            let (ahead, count) = ([t.after(&items), m.after(&items)], items.len());
            // As T·(T·Mᵀ)ᵀ, each sum walks along two rows.
            let t = t.read(&items);
            inner.multiply(t, m.read(&items).t(), half.first(count), &ahead);
            let ahead = [Ahead::after(out)];
            outer.multiply(t, half.stack().t(), whole.first(count), &ahead);
            let q = q.as_mut().map(|q| q.read(&items));
            blend([T::ONE; 2], whole.first(count), q, r * r * layout.bundle());
            whole.write(out);
        }
        Ok(())
    })
}
