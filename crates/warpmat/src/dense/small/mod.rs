//! What the batched product and the batched sandwich of small matrices share.

pub mod cpu;
pub mod gpu;
