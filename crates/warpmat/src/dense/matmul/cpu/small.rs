//! Batches of small products.

use crate::dense::matmul::BatchProduct;
use crate::dense::small::cpu::{
    Dots, Kernel, LONGEST_SIDE, Lanes, Layout, Need, Packed, Reader, blend,
};
use crate::device::host::simd::{self, Ahead};
use crate::device::record;
use crate::{BatchView, BatchViewMut, Result, Scalar};

/// Up to this many entries in each matrix, rows that are read where they lie beat packing them.
const MOST_ENTRIES: usize = 1 << 16;
/// A longer sum is more accurate in `gemm`'s blocks.
const GREATEST_DEPTH: usize = 2048;

/// How these kernels would take the batch, if they suit it.
pub fn layout<T: Scalar>(product: &BatchProduct<T>, count: usize) -> Option<Layout> {
    let (m, n, k) = product.sizes();
    let largest = [(m, k), (k, n), (m, n)].map(|(rows, cols)| rows.saturating_mul(cols));
    let largest = largest.into_iter().max()?;
    if count == 1 || !(1..=GREATEST_DEPTH).contains(&k) || largest > MOST_ENTRIES {
        return None;
    }
    let widths = simd::widths();
    let (layout, in_vectors) = match n {
        // Adding up the lanes of the widest vectors costs more than they save.
        1 => (Layout::along::<T>(&widths[1..], k, largest), product.a),
        _ => (Layout::along::<T>(&widths, n, largest), product.b),
    };
    // A large operand is copied only if each of its entries is used several times.
    let is_lean = layout.lanes == Lanes::Along
        && m * n > 1
        && (in_vectors.first.col_stride == 1 || m.min(n) >= 8);
    (is_lean || largest <= LONGEST_SIDE.pow(2)).then_some(layout)
}

/// A·Aᵀ comes out exactly symmetric: an entry and its image have the same terms in the same order.
/// Of a result that is to be mirrored, only the upper triangle is written.
pub fn multiply<T: Scalar>(
    product: &BatchProduct<T>,
    layout: Layout,
    out: BatchViewMut<T>,
) -> Result<()> {
    record("cpu small products");
    let sizes @ (m, n, k) = product.sizes();
    let is_along = layout.lanes == Lanes::Along;
    let kernel = (n > 1 || !is_along).then(|| Kernel::new(layout, sizes, product.mirrors_upper));
    let needs = match kernel {
        Some(_) => [Need::Any, Need::Rows],
        None => [Need::Rows, Need::Packed],
    };
    let steps = m * n * k / 8 + m * k + k * n + m * n;
    out.try_for_each_group(layout.least_group(), steps, |first, out| {
        let mut a = Reader::new(layout, product.a, needs[0]);
        let mut b = Reader::new(layout, product.b, needs[1]);
        // Tiles overlap, so they cannot add to what they overwrite.
        let before = product.accumulates.then(|| out.first.host.to_vec());
        let (addend, skipped) = match &before {
            Some(before) => (
                Some(BatchView::from_slice(before, out.count, (m, n))?),
                first,
            ),
            None => (product.addend, 0),
        };
        let mut addend = addend.map(|addend| Reader::new(layout, addend, Need::Packed));
        let mut packed = (!is_along).then(|| Packed::new(&layout, (m, n)));
        for (items, out) in layout.rounds(first, out.first.host, m * n) {
            let ahead = [a.after(&items), b.after(&items), Ahead::after(out)];
            let sums = match &mut packed {
                Some(packed) => packed.first(items.len()),
                None => &mut *out,
            };
            let (a, b) = (a.read(&items), b.read(&items));
            match &kernel {
                // What is used where it lies, in order, the CPU fetches better by itself.
                Some(kernel) => kernel.multiply(a, b, sums, if is_along { &[] } else { &ahead }),
                None => layout.arch.dispatch(Dots {
                    a,
                    x: b,
                    shape: (m, k),
                    out: sums,
                    ahead: ahead[0],
                }),
            }
            let own = items.start - skipped..items.end - skipped;
            let addend = addend.as_mut().map(|addend| addend.read(&own));
            blend(
                [product.alpha, product.beta],
                sums,
                addend,
                m * n * layout.bundle(),
            );
            if let Some(packed) = &packed {
                packed.write(out);
            }
        }
        Ok(())
    })
}
