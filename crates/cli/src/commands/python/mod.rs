//! `ascend-aot python`
//!
//! The user's Python runs as a child process with `package/` loaded. That keeps tensors in memory
//! shared with this process, and asks it over a socket to compile and to launch.

mod arena;
mod connection;
mod device;
mod interpreter;

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::{process, thread};

use anyhow::{Context, Result};
use ascend_aot_build::{Live, Recording, Toolchain};
use ascend_aot_emulator::{Emulator, EmulatorBuilder};
use ascend_aot_sys::Soc;
use clap::Args;
use parking_lot::Mutex;
use serde_json::json;

use crate::console;
use crate::tensor_file::{Outputs, Saved};
use crate::waivers::Waivers;
use connection::Server;
use device::Device;
use interpreter::Interpreter;

/// Run a Python program that was written for a card, with its Triton kernels on the emulator
///
/// PyTorch's own operators run on the CPU, and CANN's are errors. The exit status is the program's.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot python --check -- softmax.py
  ascend-aot python --record kernels/kernels.toml -- -m pytest tests
  ascend-aot python --stub vllm,vllm_ascend -- -m pytest test_rope.py")]
pub struct Python {
    /// A Python that has PyTorch for the CPU
    #[arg(long, value_name = "EXE", default_value = "python3")]
    python: PathBuf,
    /// Add the variants that the program launches to this manifest
    #[arg(long, value_name = "KERNELS.toml")]
    record: Option<PathBuf>,
    /// Replace whatever cannot be imported of these packages
    #[arg(long, value_name = "PACKAGES", value_delimiter = ',')]
    stub: Vec<String>,
    /// Look for races, out-of-bounds access, uninitialised data and deadlocks
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    waivers: Waivers,
    /// Run each launch in Triton's interpreter too, and raise an error if the results differ
    #[arg(long)]
    verify: bool,
    /// Stop a kernel after this many steps of one block
    #[arg(long, value_name = "STEPS")]
    budget: Option<NonZeroU64>,
    /// Write exact counts and estimated times as JSON
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// The chip to emulate
    #[arg(long, value_name = "NAME", default_value_t)]
    soc: Soc,
    /// Python's own arguments: a script, or `-m pytest`
    #[arg(value_name = "ARGS", required = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

impl Python {
    pub fn execute(self) -> Result<()> {
        match self.run()? {
            0 => Ok(()),
            status => process::exit(status),
        }
    }

    fn run(&self) -> Result<i32> {
        let mut outputs = Outputs::default();
        let profile = (self.profile.as_ref())
            .map(|path| outputs.text("--profile", path))
            .transpose()?;
        let recording = self.record.as_deref().map(Recording::open).transpose()?;
        let compiler = Live::new(Toolchain::locate()?)?;
        let interpreter = Interpreter::prepare(&self.python, &compiler)?;
        let emulator = self.emulator();
        let server = Arc::new(Server {
            device: Device::new(emulator.clone())?,
            compiler,
            recording: Mutex::new(recording),
        });

        let listener = UnixListener::bind(interpreter.socket()).context("cannot make a socket")?;
        let serving = Arc::clone(&server);
        thread::Builder::new().spawn(move || serving.accept(&listener))?;
        console::remark("device", format_args!("emulated {}", self.soc));
        let status = interpreter.run(self.settings(), &self.arguments)?;

        if let Some(recording) = server.recording.lock().take() {
            for note in recording.save(&server.compiler)? {
                console::remark("record", note);
            }
        }
        if let Some(slot) = profile {
            let profile = emulator.take_profile();
            outputs.commit(&[Saved::text(slot, |text| profile.write_json(text))?])?;
            console::remark("profile", profile);
        }
        Ok(status)
    }

    fn emulator(&self) -> Emulator {
        let builder = Emulator::builder()
            .soc(self.soc)
            .check(self.check)
            .profile(self.profile.is_some());
        let builder = (self.waivers.all.iter().cloned()).fold(builder, EmulatorBuilder::waive);
        match self.budget {
            Some(steps) => builder.budget(steps.get()).build(),
            None => builder.build(),
        }
    }

    /// For `package/settings.py`.
    fn settings(&self) -> serde_json::Value {
        json!({
            "soc": self.soc.name(),
            "cube_cores": self.soc.cube_cores(),
            "vector_cores": self.soc.vector_cores(),
            "memory_bytes": self.soc.memory_bytes(),
            "l2_bytes": self.soc.l2_bytes(),
            "filler": arena::FILLER,
            "check": self.check,
            "verify": self.verify,
            "record": self.record.is_some(),
            "stubs": self.stub,
        })
    }
}
