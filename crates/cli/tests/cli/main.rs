//! The built command, run as a user runs it.

mod bundles;
mod compile;
mod dump;
mod files;
mod launch;
mod limits;
mod outputs;
mod reports;
mod run;
mod support;
mod usage;
