//! Tests that compile kernels and run them.

mod edited_kernel;
