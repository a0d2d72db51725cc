//! Tests that run the real compilers.

mod advice;
mod build_script;
mod cache;
mod cann;
mod lookups;
mod mistakes;
mod options;
mod project;
mod real_files;
mod user_crate;
mod warnings;
