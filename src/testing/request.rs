//! A call without its data.

use super::op::Op;
use super::parameter::{Kind, Parameter, Type, Value};
use crate::{DType, Error, Result};

#[derive(Clone, Debug)]
enum Given {
    Tensor(DType, Vec<usize>),
    Value(Value),
}

/// The types, shapes and options of one call. Its methods take a [`Parameter`]'s name.
#[derive(Clone, Debug)]
pub struct Request {
    op: &'static Op,
    float: DType,
    index: DType,
    baseline: bool,
    /// By the parameters' positions.
    given: Vec<Option<Given>>,
}

impl Request {
    /// A call that computes in `float` and has indices of type `index`, with its options' defaults.
    pub fn new(op: &'static Op, float: DType, index: DType) -> Self {
        let preset = |parameter: &Parameter| match parameter.kind {
            Kind::Flag => Some(Given::Tensor(DType::I32, vec![1])),
            _ => parameter.parse(parameter.default?).ok().map(Given::Value),
        };
        Self {
            op,
            float,
            index,
            baseline: false,
            given: op.parameters.iter().map(preset).collect(),
        }
    }

    /// Gives an option, or turns a switch on.
    ///
    /// # Errors
    ///
    /// If the op has no such option, or `text` is none of its values.
    pub fn set_option(&mut self, name: &str, text: &str) -> Result<()> {
        let position = self.op.position(name)?;
        self.given[position] = Some(Given::Value(self.op.parameters[position].parse(text)?));
        Ok(())
    }

    /// Gives an input, and returns the type that it must have. `is_i8` matters only where the op
    /// takes [either](Type::FloatOrI8).
    ///
    /// # Errors
    ///
    /// If the op has no such tensor.
    pub fn set_input(&mut self, name: &str, shape: &[usize], is_i8: bool) -> Result<DType> {
        let position = self.op.position(name)?;
        let dtype = match self.op.parameters[position].element() {
            Some(Type::FloatOrI8) if is_i8 => DType::I8,
            Some(Type::F32If(switch)) if self.has(switch) => DType::F32,
            Some(Type::Float | Type::FloatOrI8 | Type::F32If(_)) => self.float,
            Some(Type::Index) => self.index,
            Some(Type::Fixed(dtype)) => dtype,
            None => return Err(Error::invalid(name, "an option", "a tensor")),
        };
        self.set_tensor(position, dtype, shape);
        Ok(dtype)
    }

    /// Asks for an output, once the inputs and options are given.
    ///
    /// # Errors
    ///
    /// If the op has no such output, or the inputs give it no shape.
    pub fn set_output(&mut self, name: &str) -> Result<()> {
        let shape = (self.op.output_shape)(self, name)?;
        self.set_input(name, &shape, false).map(drop)
    }

    /// Asks for the textbook kernel.
    ///
    /// # Errors
    ///
    /// If the op has none.
    pub fn set_baseline(&mut self) -> Result<()> {
        if !self.op.has_baseline {
            let what = format_args!("{} has no baseline", self.op.name);
            return Err(Error::unsupported(what, "use its own kernel"));
        }
        self.baseline = true;
        Ok(())
    }

    /// What is called.
    pub fn op(&self) -> &'static Op {
        self.op
    }

    /// The type that the call computes in.
    pub fn float(&self) -> DType {
        self.float
    }

    /// Whether a launch changes one of the call's inputs.
    pub fn updates_an_input(&self) -> bool {
        self.tensors()
            .any(|slot| matches!(slot.parameter.kind, Kind::Updated(_)))
    }

    /// Whether the textbook kernel is asked for.
    pub fn is_baseline(&self) -> bool {
        self.baseline
    }

    /// Whether the call has this operand or option, or this switch is on.
    #[inline]
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// A tensor's type.
    ///
    /// # Errors
    ///
    /// If the call lacks it, as for each method below.
    #[inline]
    pub fn dtype(&self, name: &str) -> Result<DType> {
        match self.get(name) {
            Some(Given::Tensor(dtype, _)) => Ok(*dtype),
            _ => Err(missing(name)),
        }
    }

    /// A tensor's shape.
    ///
    /// # Errors
    ///
    /// If the call lacks it.
    #[inline]
    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        match self.get(name) {
            Some(Given::Tensor(_, shape)) => Ok(shape),
            _ => Err(missing(name)),
        }
    }

    /// The shape of a tensor of `N` axes.
    ///
    /// # Errors
    ///
    /// If the call lacks it, or it has another number of axes.
    #[inline]
    pub fn axes<const N: usize>(&self, name: &str) -> Result<[usize; N]> {
        let shape = self.shape(name)?;
        shape.try_into().map_err(|_| {
            let expected = match N {
                1 => "a vector".to_owned(),
                2 => "a matrix".to_owned(),
                _ => format!("of {N} axes"),
            };
            Error::invalid(name, expected, format_args!("of shape {shape:?}"))
        })
    }

    /// A tensor's rows and columns, where all axes but the last count as rows.
    ///
    /// # Errors
    ///
    /// If the call lacks it.
    pub fn matrix(&self, name: &str) -> Result<[usize; 2]> {
        let (&columns, leading) = self.shape(name)?.split_last().unwrap_or((&1, &[]));
        let rows = leading.iter().copied().fold(1, usize::saturating_mul);
        Ok([rows, columns])
    }

    /// The value of a [whole number](Kind::Integer).
    ///
    /// # Errors
    ///
    /// If the call lacks it.
    #[inline]
    pub fn integer(&self, name: &str) -> Result<usize> {
        match self.get(name) {
            Some(Given::Value(Value::Integer(value))) => Ok(*value),
            _ => Err(missing(name)),
        }
    }

    /// The value of a [number](Kind::Number).
    ///
    /// # Errors
    ///
    /// If the call lacks it.
    #[inline]
    pub fn number(&self, name: &str) -> Result<f32> {
        match self.get(name) {
            Some(Given::Value(Value::Number(value))) => Ok(*value),
            _ => Err(missing(name)),
        }
    }

    /// The value of a [word](Kind::Word).
    ///
    /// # Errors
    ///
    /// If the call lacks it.
    #[inline]
    pub fn word(&self, name: &str) -> Result<&'static str> {
        match self.get(name) {
            Some(Given::Value(Value::Word(value))) => Ok(value),
            _ => Err(missing(name)),
        }
    }

    #[inline]
    fn get(&self, name: &str) -> Option<&Given> {
        self.given[self.op.position(name).ok()?].as_ref()
    }

    pub(super) fn remove(&mut self, name: &str) -> Result<()> {
        self.given[self.op.position(name)?] = None;
        Ok(())
    }

    pub(super) fn set_tensor(&mut self, position: usize, dtype: DType, shape: &[usize]) {
        self.given[position] = Some(Given::Tensor(dtype, shape.to_vec()));
    }

    /// The call's tensors.
    pub(super) fn tensors(&self) -> impl Iterator<Item = Slot<'_>> {
        let each = self.op.parameters.iter().zip(&self.given).enumerate();
        each.filter_map(|(position, (parameter, given))| match given {
            Some(Given::Tensor(dtype, shape)) => Some(Slot {
                position,
                parameter,
                dtype: *dtype,
                shape,
            }),
            _ => None,
        })
    }
}

/// One tensor of a call.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub(super) position: usize,
    pub(super) parameter: &'static Parameter,
    pub(super) dtype: DType,
    pub(super) shape: &'a [usize],
}

impl Slot<'_> {
    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

#[cold]
pub(super) fn missing(name: &str) -> Error {
    Error::invalid(name, "given", "missing")
}
