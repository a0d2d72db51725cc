//! Recipes for calls on generated data.

use std::fmt::Display;
use std::ops::Range;

use crate::DType;

#[derive(Clone, Debug)]
pub(super) enum Fill {
    Uniform(Range<f64>),
    Values(Vec<f64>),
}

#[derive(Clone, Debug)]
pub(super) struct Input {
    pub(super) name: &'static str,
    pub(super) shape: Vec<usize>,
    pub(super) fill: Fill,
}

/// The inputs and options of a call, in no type yet. [`Op::trial`](super::Op::trial) gives it one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Case {
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<&'static str>,
    pub(super) options: Vec<(&'static str, String)>,
    pub(super) traffic: Vec<(&'static str, usize)>,
    pub(super) floats: Option<&'static [DType]>,
    pub(super) label: Option<String>,
    pub(super) flops: Option<usize>,
    pub(super) is_i8: bool,
    pub(super) has_i64_indices: bool,
    pub(super) is_unflagged: bool,
    pub(super) is_narrow: bool,
}

impl Case {
    /// With nothing given.
    pub fn new() -> Self {
        Self::default()
    }

    /// An input of values from -1 to 1, or from -127 to 127 if it is `i8`.
    pub fn random(self, name: &'static str, shape: &[usize]) -> Self {
        self.uniform(name, shape, -1.0..1.0)
    }

    /// An input of values in `range`, which for `i8` is in units of 127.
    pub fn uniform(self, name: &'static str, shape: &[usize], range: Range<f64>) -> Self {
        self.input(name, shape, Fill::Uniform(range))
    }

    /// An input of these values in C order, which repeat if they are too few.
    pub fn values<V: Into<f64>>(
        self,
        name: &'static str,
        shape: &[usize],
        values: impl IntoIterator<Item = V>,
    ) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        self.input(name, shape, Fill::Values(values))
    }

    /// A later input replaces an earlier one of its name.
    fn input(mut self, name: &'static str, shape: &[usize], fill: Fill) -> Self {
        self.inputs.retain(|input| input.name != name);
        let shape = shape.to_vec();
        self.inputs.push(Input { name, shape, fill });
        self
    }

    /// Asks for an optional output.
    pub fn output(mut self, name: &'static str) -> Self {
        self.outputs.push(name);
        self
    }

    /// Gives an option, as the command would.
    pub fn option(mut self, name: &'static str, value: impl Display) -> Self {
        self.options.push((name, value.to_string()));
        self
    }

    /// Turns a switch on, if `on`.
    pub fn switch(self, name: &'static str, on: bool) -> Self {
        if on { self.option(name, "") } else { self }
    }

    /// The inputs that [may be](super::Type::FloatOrI8) `i8` are.
    pub fn i8(mut self) -> Self {
        self.is_i8 = true;
        self
    }

    /// The [indices](super::Type::Index) are `i64`.
    pub fn i64_indices(mut self) -> Self {
        self.has_i64_indices = true;
        self
    }

    /// The call has no [flag](super::Kind::Flag), for an op whose flag costs a launch.
    pub fn unflagged(mut self) -> Self {
        self.is_unflagged = true;
        self
    }

    /// It is run in these types, rather than in all of the op's.
    pub fn only(mut self, floats: &'static [DType]) -> Self {
        self.floats = Some(floats);
        self
    }

    /// It stores rows of a few elements. Cards are reported to lose such a store now and then, so
    /// `selftest` repeats it there.
    pub fn narrow(mut self) -> Self {
        self.is_narrow = true;
        self
    }

    /// What reports call its shape, rather than the shapes of its inputs.
    pub fn label(mut self, label: impl Display) -> Self {
        self.label = Some(label.to_string());
        self
    }

    /// Only so many elements of this operand must move. By default all do, and twice if it is
    /// updated.
    pub fn moves(mut self, name: &'static str, elements: usize) -> Self {
        self.traffic.push((name, elements));
        self
    }

    /// Its multiplications and additions on the cube.
    pub fn flops(mut self, flops: usize) -> Self {
        self.flops = Some(flops);
        self
    }
}
