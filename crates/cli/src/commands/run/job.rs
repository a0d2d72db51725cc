//! A call of an op whose tensors are in files.

use anyhow::{Context, Result, bail, ensure};
use ascend_aot::testing::{Kind, Operands, Parameter, Request, Type};
use ascend_aot::{DType, Stream};
use ascend_aot_bundle::Scalar;

use super::arguments::{Arguments, output_flag};
use crate::console;
use crate::session::Session;
use crate::tensor_file::{Outputs, Saved, Slot, Stored, TensorFile, is_float};
use crate::upload::upload;

/// Evaluates an expression with a name bound to the Rust type of an operand's [`DType`].
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!($dtype, $T, $body, F16: half::f16, Bf16: half::bf16, F32: f32, I8: i8, I32: i32, I64: i64)
    };
    ($dtype:expr, $T:ident, $body:expr, $($name:ident: $type:ty),*) => {
        match $dtype {
            $(DType::$name => {
                type $T = $type;
                $body
            })*
            other => bail!("no op has operands of type {other}"),
        }
    };
}

type Input = (&'static Parameter, TensorFile);

pub struct Job {
    request: Request,
    inputs: Vec<Input>,
    outputs: Vec<(&'static str, Slot)>,
}

impl Job {
    /// Checks where the results go, and then opens the inputs.
    pub fn open(arguments: &Arguments, baseline: bool) -> Result<(Self, Outputs)> {
        let parameters = arguments.op.parameters;
        let (mut files, mut outputs, mut inputs) = (Outputs::default(), Vec::new(), Vec::new());
        for parameter in parameters {
            if let Some(flag) = output_flag(parameter)
                && let Some(path) = arguments.path(&flag)
            {
                outputs.push((
                    parameter.name,
                    files.tensor(&format!("--{flag}"), &flag, path)?,
                ));
            }
        }
        for parameter in parameters.iter().filter(|parameter| parameter.is_input()) {
            if let Some(path) = arguments.path(parameter.name) {
                inputs.push((
                    parameter,
                    TensorFile::open(&format!("--{}", parameter.name), path)?,
                ));
            }
        }

        let mut request = Request::new(
            arguments.op,
            float_type(arguments, &inputs),
            index_type(&inputs),
        );
        if baseline {
            request.set_baseline()?;
        }
        for parameter in parameters {
            if let Some(text) = arguments.option(parameter) {
                request.set_option(parameter.name, text)?;
            }
        }
        for (parameter, file) in &inputs {
            let dtype =
                request.set_input(parameter.name, file.shape(), file.scalar() == Scalar::I8)?;
            let scalar = with_element!(dtype, T => T::SCALAR);
            console::note(file.note(scalar).filter(|_| is_float(scalar)));
        }
        for &(name, _) in &outputs {
            if !request.has(name) {
                request.set_output(name)?;
            }
        }
        Ok((
            Self {
                request,
                inputs,
                outputs,
            },
            files,
        ))
    }

    pub fn stage(&self, stream: &Stream) -> Result<Operands> {
        self.request.stage(stream, |name, dtype| {
            let input = self
                .inputs
                .iter()
                .find(|(parameter, _)| parameter.name == name);
            let (_, file) = input.with_context(|| format!("--{name} is missing"))?;
            with_element!(dtype, T => Ok(upload::<T>(stream, file)?.into()))
        })
    }

    /// The results of a launch that has finished, unless it met a bad index.
    pub fn results<'a>(
        &self,
        operands: &'a Operands,
        session: &'a Session,
    ) -> Result<Vec<Saved<'a>>> {
        if operands.has(Parameter::FLAG.name) {
            let flag = session
                .stream
                .download_vec::<i32>(operands.input(Parameter::FLAG.name)?)?;
            let indices = self
                .inputs
                .iter()
                .filter(|(_, file)| !is_float(file.scalar()) && file.scalar() != Scalar::I8);
            let names: Vec<_> = indices
                .map(|(parameter, _)| format!("--{}", parameter.name))
                .collect();
            ensure!(
                flag == [0],
                "an index or length in {} is out of range, so nothing was written",
                names.join(" or ")
            );
        }
        let save = |&(name, slot): &(&str, Slot)| {
            let shape = operands.shape(name)?;
            with_element!(operands.dtype(name)?, T => Ok(session.save::<T>(slot, operands.input(name)?, shape)))
        };
        self.outputs.iter().map(save).collect()
    }
}

/// That of `--dtype`, or else of the first input that has the call's type.
fn float_type(arguments: &Arguments, inputs: &[Input]) -> DType {
    let mut options = arguments
        .op
        .parameters
        .iter()
        .filter(|each| each.name == Parameter::DTYPE.name);
    let stored =
        inputs.iter().find_map(
            |(parameter, file)| match (parameter.element()?, file.scalar()) {
                (Type::FloatOrI8, Scalar::I8) => None,
                (Type::Float | Type::FloatOrI8, scalar) => Some(scalar),
                _ => None,
            },
        );
    match (
        options.next().and_then(|dtype| arguments.option(dtype)),
        stored,
    ) {
        (Some("f16"), _) | (None, Some(Scalar::Fp16) | None) => DType::F16,
        (Some("bf16"), _) | (None, Some(Scalar::Bf16)) => DType::Bf16,
        _ => DType::F32,
    }
}

/// The narrower type, if it holds whatever the files can.
fn index_type(inputs: &[Input]) -> DType {
    let is_wide = |(parameter, file): &Input| {
        parameter.kind == Kind::Input(Type::Index)
            && matches!(file.scalar(), Scalar::U32 | Scalar::I64 | Scalar::U64)
    };
    if inputs.iter().any(is_wide) {
        DType::I64
    } else {
        DType::I32
    }
}
