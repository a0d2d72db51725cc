//! From the text of a kernel's argument to a value on the device, in a type known only at run time.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, bail};
use ascend_aot::{Arg, DType, Element, Parameter, Stream, Tensor};
use half::{bf16, f16};

use crate::console;
use crate::session::Session;
use crate::tensor_file::{MAX_AXES, Number, Saved, Slot, Stored, TensorFile, is_float};
use crate::upload::upload;
use crate::usage::BadUsage;

/// An argument that has been checked, and is not yet on the device.
pub trait Source {
    fn upload(&self, stream: &Stream) -> Result<Box<dyn Operand>>;
}

/// An argument that is ready for the launch.
pub trait Operand {
    fn arg(&mut self) -> Arg<'_>;
    /// `None` for a number.
    fn save<'a>(&'a self, slot: Slot, session: &'a Session) -> Option<Saved<'a>>;
}

pub fn parse(parameter: &Parameter, text: &OsStr) -> Result<Box<dyn Source>> {
    let parse = match parameter.dtype() {
        DType::F16 => parse_as::<f16>,
        DType::Bf16 => parse_as::<bf16>,
        DType::F32 => parse_as::<f32>,
        DType::F64 => parse_as::<f64>,
        DType::I8 => parse_as::<i8>,
        DType::I16 => parse_as::<i16>,
        DType::I32 => parse_as::<i32>,
        DType::I64 => parse_as::<i64>,
        DType::U8 => parse_as::<u8>,
        DType::U16 => parse_as::<u16>,
        DType::U32 => parse_as::<u32>,
        DType::U64 => parse_as::<u64>,
        _ => bail!("{parameter} has a type that this command cannot pass"),
    };
    parse(parameter, text)
}

enum Given<T> {
    Number(T),
    File(TensorFile),
    Zeros(Vec<usize>),
    Empty(Vec<usize>),
}

fn parse_as<T: Element + Stored>(parameter: &Parameter, text: &OsStr) -> Result<Box<dyn Source>> {
    let wrong = |expected: &str| {
        BadUsage(format!(
            "{parameter} takes {expected}, but was given '{}'",
            text.display()
        ))
    };
    let shape = |axes: &str| match axes
        .split('x')
        .map(str::parse)
        .collect::<Result<Vec<_>, _>>()
    {
        Ok(shape) if shape.len() <= MAX_AXES => Ok(shape),
        Ok(_) => Err(wrong(&format!("a shape of at most {MAX_AXES} axes"))),
        Err(_) => Err(wrong("a shape such as zeros:4x128")),
    };
    // A file may have any name, even one that looks like something else.
    let word = text
        .to_str()
        .filter(|_| !(parameter.is_pointer() && Path::new(text).exists()))
        .unwrap_or_default();

    let given = if !parameter.is_pointer() {
        let expected = if is_float(T::SCALAR) {
            "a number in its range"
        } else {
            "a whole number in its range"
        };
        // A Boolean travels as an integer.
        let truth = word.to_lowercase().parse::<bool>().ok();
        Given::Number(
            (truth.map(|truth| Number::Integer(truth.into())))
                .or_else(|| number(word))
                .and_then(T::from_number)
                .ok_or_else(|| wrong(expected))?,
        )
    } else if let Some(axes) = word.strip_prefix("zeros:") {
        Given::Zeros(shape(axes)?)
    } else if let Some(axes) = word.strip_prefix("empty:") {
        Given::Empty(shape(axes)?)
    } else if number(word).is_some() {
        bail!(wrong("a tensor file, zeros:SHAPE or empty:SHAPE"));
    } else {
        let file = TensorFile::open(parameter.name(), Path::new(text))?;
        console::note(file.note(T::SCALAR));
        Given::File(file)
    };
    Ok(Box::new(given))
}

fn number(text: &str) -> Option<Number> {
    if let Ok(integer) = text.parse() {
        return Some(Number::Integer(integer));
    }
    // Parsing turns digits that are too large into infinity, which only `inf` may mean.
    let is_as_written =
        |float: &f64| float.is_finite() || !text.contains(|c: char| c.is_ascii_digit());
    text.parse().ok().filter(is_as_written).map(Number::Float)
}

enum Ready<T: Element> {
    Number(T),
    Tensor(Tensor<T>),
}

impl<T: Element + Stored> Source for Given<T> {
    fn upload(&self, stream: &Stream) -> Result<Box<dyn Operand>> {
        Ok(Box::new(match self {
            Self::Number(value) => Ready::Number(*value),
            Self::File(file) => Ready::Tensor(upload(stream, file)?),
            Self::Zeros(shape) => Ready::Tensor(stream.zeros(shape)?),
            Self::Empty(shape) => Ready::Tensor(stream.empty(shape)?),
        }))
    }
}

impl<T: Element + Stored> Operand for Ready<T> {
    fn arg(&mut self) -> Arg<'_> {
        match self {
            Self::Number(value) => Arg::scalar(*value),
            Self::Tensor(tensor) => Arg::output(tensor),
        }
    }

    fn save<'a>(&'a self, slot: Slot, session: &'a Session) -> Option<Saved<'a>> {
        match self {
            Self::Number(_) => None,
            Self::Tensor(tensor) => Some(session.save(slot, tensor, tensor.shape())),
        }
    }
}
