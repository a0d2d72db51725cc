//! The C API: a thin layer over [`ascend_aot::engine`]. cbindgen copies the docs of the exported
//! items into `include/ascend_aot.h`, so they are written for a reader of C.

#![allow(non_camel_case_types)]

mod context;
#[forbid(unsafe_code)]
mod failure;
mod kernel;
/// cbindgen:ignore
#[cfg(feature = "llm")]
mod llm;
mod op;
mod ops;
mod pointer;
mod status;
mod tensor;
