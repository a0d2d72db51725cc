//! The library below the ops: memory, streams, graphs, launchers and the engine layer.
//!
//! Most of these tests hold streams, plant faults or read the call log, so they open the emulator.

mod allocator;
mod bundles;
mod collective_faults;
mod collectives;
mod common;
mod dump;
mod engine;
mod faults;
mod given_back;
mod graphs;
mod host;
mod host_cost;
mod in_flight;
mod launchers;
mod model_tools;
mod old_bundle;
mod one_queue;
mod streams;
mod tensors;
mod threads;
mod views;

#[path = "../../benches/host_cost/idle_acl.rs"]
mod idle_acl;

mod samples {
    include!("kernels/launchers.rs");
}
