//! The decoder's ops, on whichever device the environment chooses.

mod faults;
mod host_cost;
mod in_place;
mod prepared;
mod pytorch;
mod refusals;
mod samples;
mod support;
mod targets;
