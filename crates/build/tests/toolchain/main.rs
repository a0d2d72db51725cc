//! Tests that run the real compilers.

mod build_script;
mod cache;
mod cann;
mod mistakes;
mod project;
mod real_files;
mod user_crate;
mod warnings;
