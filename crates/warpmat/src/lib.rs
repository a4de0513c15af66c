//! Matrix work on NVIDIA GPUs, with a fast CPU path where there is none.
