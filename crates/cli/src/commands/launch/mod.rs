//! `ascend-aot launch`

mod assignment;
mod operand;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ascend_aot::{Grid, Kernel};
use clap::Args;

use crate::bundle_file;
use crate::session::{Session, SessionArgs};
use crate::tensor_file::{Outputs, Slot};
use crate::usage::BadUsage;
use assignment::{in_signature_order, split};

/// Launch any kernel of a bundle on tensors from files
///
/// Give every run-time argument by its Python name. A number takes the type in the signature.
/// A pointer takes a file (a.npy, a.safetensors or a.safetensors:NAME), or fresh memory:
/// zeros:4x128, or empty:4x128, which is left uninitialised.
///
/// A bundle is code, and a card does not check a kernel's accesses. Try --check first.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot launch kernels.bundle softmax --select T=fp16,BLOCK=1024 --grid 4 \\
      X=x.npy Y=empty:32x1000 M=32 N=1000 --save Y=y.npy --check
  ascend-aot launch kernels.bundle scale --grid 8,2 X=x.npy factor=0.5 --save X=half.npy")]
pub struct Launch {
    /// A file from `ascend-aot compile`
    bundle: PathBuf,
    /// The name of the Python function
    function: String,
    /// The kernel's run-time arguments
    #[arg(value_name = "ARG=FILE|NUMBER")]
    arguments: Vec<OsString>,
    /// The types and constants that tell the variant from the function's others
    #[arg(long, value_name = "T=fp16,BLOCK=1024")]
    select: Vec<String>,
    /// The number of programs along each axis
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_grid)]
    grid: Grid,
    /// Write a pointer's tensor to a file after the launch; may be repeated
    #[arg(long, value_name = "ARG=F")]
    save: Vec<OsString>,
    #[command(flatten)]
    session: SessionArgs,
}

fn parse_grid(text: &str) -> Result<Grid, &'static str> {
    let sides: Result<Vec<usize>, _> = text.split(',').map(|side| side.trim().parse()).collect();
    match sides.as_deref() {
        Ok(&[x]) => Ok(x.into()),
        Ok(&[x, y]) => Ok([x, y].into()),
        Ok(&[x, y, z]) => Ok([x, y, z].into()),
        _ => Err("expected one to three whole numbers, such as 40 or 8,4"),
    }
}

impl Launch {
    pub fn execute(self) -> Result<()> {
        let assignments = self
            .arguments
            .iter()
            .map(|text| split(text))
            .collect::<Result<Vec<_>, _>>()?;
        let bundle = bundle_file::open(&self.bundle)?;
        let kernel = bundle.kernel(&self.function, &self.select.join(","))?;
        let values = in_signature_order(&kernel, &assignments)?;
        let mut outputs = Outputs::default();
        let saves = self.saves(&kernel, &mut outputs)?;
        let sources = kernel
            .parameters()
            .iter()
            .zip(values)
            .map(|(parameter, value)| operand::parse(parameter, value))
            .collect::<Result<Vec<_>>>()?;

        let session = Session::open(&self.session, outputs)?;
        let mut variants = bundle.contents().variants();
        if let Some(variant) = variants.find(|each| each.symbol == kernel.symbol()) {
            session.repeat_warnings(&variant.warnings);
        }
        let mut operands = sources
            .iter()
            .map(|source| source.upload(&session.stream))
            .collect::<Result<Vec<_>>>()?;
        let args: Vec<_> = operands.iter_mut().map(|operand| operand.arg()).collect();
        // SAFETY: the user vouches for the kernel and its sizes, as the help says. A wrong access
        // stays in device memory, which this process reads only as plain numbers.
        unsafe { kernel.launch(&session.stream, self.grid, &args) }?;

        let saved = saves
            .iter()
            .filter_map(|&(position, slot)| operands[position].save(slot, &session));
        session.finish(saved.collect())
    }

    /// Each `--save` as its parameter's position and its place among the outputs.
    fn saves(&self, kernel: &Kernel, outputs: &mut Outputs) -> Result<Vec<(usize, Slot)>> {
        let save = |text: &OsString| {
            let (name, path) = split(text)?;
            let position = assignment::position(kernel, name)?;
            ensure!(
                kernel.parameters()[position].is_pointer(),
                BadUsage(format!(
                    "--save {name}: it is a number, and only tensors can be saved"
                ))
            );
            Ok((
                position,
                outputs.tensor(&format!("--save {name}"), name, Path::new(path))?,
            ))
        };
        self.save.iter().map(save).collect()
    }
}
