//! Answers the requests of `package/link.py`: one line of JSON each, and a thread for each process.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::{ptr, thread};

use anyhow::{Context as _, Result, bail};
use ascend_aot::engine::Context;
use ascend_aot::{Arg, Bundle, DType, Error, Parameter};
use ascend_aot_build::{Launched, Live, Recording};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::arena::{Arena, Chunk, OutOfMemory};
use super::device::{Device, Program};
use crate::console;

/// What the program's processes share.
pub struct Server {
    pub device: Device,
    pub compiler: Live,
    pub recording: Mutex<Option<Recording>>,
}

#[derive(Deserialize)]
struct Request {
    /// The starts of the chunks that PyTorch has freed since the last request.
    released: Vec<usize>,
    call: Call,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Address(Chunk),
    Compile {
        variant: Launched,
        lowered: Map<String, Value>,
    },
    Record {
        variant: Launched,
    },
    Launch(Launch),
}

#[derive(Deserialize)]
struct Launch {
    program: usize,
    grid: [usize; 3],
    operands: Vec<Operand>,
    /// What the kernel may reach, through an argument or an address in a tensor. It is empty
    /// unless the checker is on.
    reached: Vec<Chunk>,
    trial: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operand {
    /// An integer or a bare address, in two's complement.
    Bits(u64),
    /// The bits of an f64, since JSON has no infinity.
    Float(u64),
    /// With its offset in bytes.
    Tensor(Chunk, usize),
}

impl Server {
    pub fn accept(self: Arc<Self>, listener: &UnixListener) {
        for socket in listener.incoming().map_while(Result::ok) {
            let server = Arc::clone(&self);
            // Without a thread the socket closes, and Python raises an error.
            let _ = thread::Builder::new().spawn(move || server.serve(&socket));
        }
    }

    /// Returns when the other process has ended.
    fn serve(&self, mut socket: &UnixStream) {
        let requests = BufReader::new(socket).lines();
        let mut reply = |outcome: Result<Value>| {
            let line = format!("{}\n", json!(outcome.map_err(|error| refusal(&error))));
            let _ = socket.write_all(line.as_bytes());
        };
        let mut connection = match Connection::open(self) {
            Ok(connection) => connection,
            Err(error) => return reply(Err(error)),
        };
        reply(Ok(json!(connection.arena.path())));
        for line in requests.map_while(Result::ok) {
            reply(connection.answer(&line));
        }
        let _paused = self.device.pause();
        drop(connection);
    }
}

struct Connection<'a> {
    server: &'a Server,
    context: Context,
    arena: Arena,
    programs: Vec<Program>,
}

impl<'a> Connection<'a> {
    fn open(server: &'a Server) -> Result<Self> {
        // SAFETY: `serve` pauses the device before it drops the connection.
        let arena = unsafe { Arena::new(server.device.emulator.clone()) };
        Ok(Self {
            server,
            context: server.device.enter()?,
            arena: arena.context("cannot map the memory for the device's tensors")?,
            programs: Vec::new(),
        })
    }

    fn answer(&mut self, line: &str) -> Result<Value> {
        let Request { released, call } = serde_json::from_str(line)?;
        for start in released {
            self.arena.release(start);
        }
        match call {
            Call::Address(chunk) => Ok(json!(self.arena.allocation(chunk)?.as_ptr().addr())),
            Call::Compile { variant, lowered } => self.compile(&variant, lowered),
            Call::Record { variant } => {
                if let Some(recording) = &mut *self.server.recording.lock() {
                    recording.add(variant);
                }
                Ok(Value::Null)
            }
            Call::Launch(launch) => self.launch(&launch),
        }
    }

    fn compile(&mut self, variant: &Launched, lowered: Map<String, Value>) -> Result<Value> {
        let file = self.server.compiler.compile(variant, lowered)?;
        let warnings = file.variants().flat_map(|variant| &variant.warnings);
        let warnings: Vec<_> = warnings.map(ToString::to_string).collect();
        let kernel = Bundle::from_bytes(&file.to_bytes()?)?.kernels().next();
        let program = Program::load(&self.context, kernel.context("no kernel was compiled")?)?;
        let parameters = program.kernel.parameters().iter();
        let written: Vec<_> = parameters.map(Parameter::is_written).collect();
        self.programs.push(program);
        Ok(json!({ "number": self.programs.len() - 1, "written": written, "warnings": warnings }))
    }

    fn launch(&mut self, launch: &Launch) -> Result<Value> {
        let program = (self.programs.get(launch.program)).context("there is no such program")?;
        let args = (program.kernel.parameters().iter().zip(&launch.operands))
            .map(|(parameter, operand)| argument(parameter, operand, &mut self.arena))
            .collect::<Result<Vec<_>>>()?;
        for &chunk in &launch.reached {
            self.arena.note_host_writes(chunk);
        }
        let device = &self.server.device;
        Ok(json!(device.launch(
            program,
            launch.grid,
            &args,
            launch.trial
        )?))
    }
}

fn argument(parameter: &Parameter, operand: &Operand, arena: &mut Arena) -> Result<Arg<'static>> {
    let dtype = parameter.dtype();
    // SAFETY: the emulator checks every access, and no request is read until the launch has ended.
    let pointer = |address| unsafe { Arg::raw(address, dtype) };
    Ok(match (operand, dtype) {
        (&Operand::Tensor(chunk, offset), _) => {
            pointer(arena.allocation(chunk)?.as_ptr().wrapping_byte_add(offset))
        }
        (&Operand::Bits(address), _) if parameter.is_pointer() => {
            pointer(ptr::without_provenance_mut(address as usize))
        }
        (&Operand::Bits(bits), DType::I32) => Arg::scalar(bits as i32),
        (&Operand::Bits(bits), DType::U32) => Arg::scalar(bits as u32),
        (&Operand::Bits(bits), DType::I64) => Arg::scalar(bits as i64),
        (&Operand::Bits(bits), DType::U64) => Arg::scalar(bits),
        (&Operand::Float(bits), DType::F32) => Arg::scalar(f64::from_bits(bits) as f32),
        (&Operand::Float(bits), DType::F64) => Arg::scalar(f64::from_bits(bits)),
        _ => bail!("{parameter} has a type that this command cannot pass"),
    })
}

/// The kind decides which exception Python raises.
fn refusal(error: &anyhow::Error) -> Value {
    let (kind, message) = match error.downcast_ref() {
        Some(Error::Fault(fault)) => ("fault", fault.cause().message()),
        _ if error.is::<OutOfMemory>() => ("memory", None),
        _ => ("other", None),
    };
    let message = message.map_or_else(|| console::describe(error), str::to_owned);
    json!({ "kind": kind, "message": message })
}
