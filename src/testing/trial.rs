//! A call on generated data.

use std::fmt;
use std::ops::Deref;

use super::Rng;
use super::case::{Case, Fill};
use super::expected::Expected;
use super::numbers::{cycled, decode, encode};
use super::op::Op;
use super::operands::{Operands, Untyped};
use super::parameter::Kind;
use super::request::{Request, Slot, missing};
use crate::engine::{Context, DryRun};
use crate::tensor::Region;
use crate::{Cores, DType, Device, Kernel, Result, Stream};

/// Random values repeat after this many, to fill a large tensor quickly. It is prime, so that rows
/// still differ.
const PERIOD: usize = 65521;

/// A [`Case`] of an op in one type. It is displayed as its op, shape and type.
#[derive(Clone, Debug)]
pub struct Trial {
    request: Request,
    case: Case,
    seed: u64,
}

impl Deref for Trial {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

/// A [`Request`] with its inputs on the host, exactly as the device has them.
#[derive(Debug)]
pub struct Values {
    request: Request,
    inputs: Vec<(&'static str, Vec<f64>)>,
}

impl Deref for Values {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

impl Values {
    /// An input's elements in C order.
    ///
    /// # Errors
    ///
    /// If the call lacks it.
    pub fn input(&self, name: &str) -> Result<&[f64]> {
        self.optional_input(name).ok_or_else(|| missing(name))
    }

    /// The same, if the call has it.
    pub fn optional_input(&self, name: &str) -> Option<&[f64]> {
        let input = self.inputs.iter().find(|(known, _)| *known == name);
        input.map(|(_, values)| &values[..])
    }
}

impl Op {
    /// The case in the type `float`, with every required output.
    ///
    /// # Errors
    ///
    /// If the case does not fit the op's parameters.
    pub fn trial(&'static self, case: &Case, float: DType) -> Result<Trial> {
        let index = match case.has_i64_indices {
            true => DType::I64,
            false => DType::I32,
        };
        let mut request = Request::new(self, float, index);
        if case.is_unflagged {
            request.remove("flag")?;
        }
        for (name, text) in &case.options {
            request.set_option(name, text)?;
        }
        for input in &case.inputs {
            request.set_input(input.name, &input.shape, case.is_i8)?;
        }
        let required = (self.parameters.iter())
            .filter(|parameter| parameter.is_required && matches!(parameter.kind, Kind::Output(_)));
        for name in required.map(|p| p.name).chain(case.outputs.iter().copied()) {
            request.set_output(name)?;
        }
        Ok(Trial {
            request,
            case: case.clone(),
            seed: 0,
        })
    }

    /// The [samples](super::Describe::samples) in each of their types.
    ///
    /// # Errors
    ///
    /// As for [`trial`](Self::trial).
    pub fn samples(&'static self, cores: Cores) -> Result<Vec<Trial>> {
        self.trials((self.samples)(&mut Rng::with_seed(0), cores))
    }

    /// The [benchmarks](super::Describe::benchmarks) in each of their types.
    ///
    /// # Errors
    ///
    /// As for [`trial`](Self::trial).
    pub fn benchmarks(&'static self) -> Result<Vec<Trial>> {
        self.trials((self.benchmarks)(&mut Rng::with_seed(0)))
    }

    /// The [demo](super::Describe::demo) in each of its types.
    ///
    /// # Errors
    ///
    /// As for [`trial`](Self::trial).
    pub fn demos(&'static self) -> Result<Vec<Trial>> {
        self.trials((self.demo)(&mut Rng::with_seed(0)))
    }

    pub(super) fn trials(
        &'static self,
        cases: impl IntoIterator<Item = Case>,
    ) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for case in cases {
            for &float in case.floats.unwrap_or(self.floats) {
                trials.push(self.trial(&case, float)?);
            }
        }
        Ok(trials)
    }
}

impl Trial {
    /// The same work on the textbook kernel, if there is one that can do it on `device`.
    pub fn on_baseline(&self, device: &Device) -> Option<Self> {
        let mut trial = self.clone();
        trial.request.set_baseline().ok()?;
        trial.kernels(device).is_ok().then_some(trial)
    }

    /// The variants that it launches on `device`.
    ///
    /// # Errors
    ///
    /// The op's own.
    pub fn kernels(&self, device: &Device) -> Result<Vec<Kernel>> {
        let dry_run = DryRun::new(&Context::of(device));
        self.imagine(&dry_run)?.launch(&dry_run)?;
        Ok(dry_run.kernels())
    }

    /// Its operands, dense and with no guards, for timing.
    ///
    /// # Errors
    ///
    /// If the device has no room.
    pub fn stage(&self, stream: &Stream) -> Result<Operands> {
        self.request.stage(stream, |name, dtype| {
            let slot = self.tensors().find(|slot| slot.parameter.name == name);
            let slot = slot.ok_or_else(|| missing(name))?;
            let bytes = self.bytes(slot);
            let place = stream.upload_slice(&bytes, &[bytes.len()])?;
            let region = Region::dense(slot.shape, dtype.size())?.at(place.region());
            Ok(Untyped { dtype, region })
        })
    }

    /// The reference's value for each tensor that the call writes.
    ///
    /// # Errors
    ///
    /// If the case lacks something that the reference needs.
    pub fn expected(&self) -> Result<Vec<(&'static str, Expected)>> {
        let inputs = self.tensors().filter(|slot| slot.parameter.is_input());
        let widened = |slot: Slot<'_>| {
            let period = decode(slot.dtype, &self.period(slot));
            (slot.parameter.name, cycled(&period, slot.len()))
        };
        let mut expected = (self.op().reference)(&Values {
            request: self.request.clone(),
            inputs: inputs.map(widened).collect(),
        })?;
        if expected.iter().all(|(name, _)| *name != "flag") {
            expected.push(("flag", Expected::exact([0.0])));
        }
        expected.retain(|(name, _)| self.has(name));
        Ok(expected)
    }

    /// What reports call its shape.
    pub fn label(&self) -> String {
        let shapes = self.case.inputs.iter().map(|input| {
            let axes: Vec<_> = input.shape.iter().map(usize::to_string).collect();
            format!("[{}]", axes.join(","))
        });
        (self.case.label.clone()).unwrap_or_else(|| shapes.collect::<Vec<_>>().join(" "))
    }

    /// Its type, as Rust spells it.
    pub fn type_name(&self) -> String {
        self.float().to_string().replace("fp", "f")
    }

    /// The bytes that must move, whatever the kernel.
    pub fn floor_bytes(&self) -> usize {
        let bytes = |slot: Slot<'_>| {
            let mut stated = self.case.traffic.iter();
            let stated = stated.find(|(name, _)| *name == slot.parameter.name);
            let elements = match slot.parameter.kind {
                Kind::Flag => 0,
                Kind::Updated(_) => 2 * slot.len(),
                _ => slot.len(),
            };
            stated.map_or(elements, |&(_, elements)| elements) * slot.dtype.size()
        };
        self.tensors().map(bytes).sum()
    }

    /// See [`Case::flops`].
    pub fn flops(&self) -> Option<usize> {
        self.case.flops
    }

    /// See [`Case::narrow`].
    pub fn is_narrow(&self) -> bool {
        self.case.is_narrow
    }

    /// The same with other random values.
    pub(super) fn reseeded(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// What a tensor holds before the launch, which for an output is nothing.
    pub(super) fn bytes(&self, slot: Slot<'_>) -> Vec<u8> {
        cycled(&self.period(slot), slot.len() * slot.dtype.size())
    }

    fn period(&self, slot: Slot<'_>) -> Vec<u8> {
        let mut inputs = self.case.inputs.iter();
        let input = inputs.find(|input| input.name == slot.parameter.name);
        match input.map(|input| &input.fill) {
            Some(Fill::Values(values)) => encode(slot.dtype, values),
            Some(Fill::Uniform(range)) => {
                let mut rng = Rng::with_seed(self.seed << 8 | slot.position as u64);
                let unit = if slot.dtype == DType::I8 { 127.9 } else { 1.0 };
                let value = |_| unit * (range.start + (range.end - range.start) * rng.f64());
                let values: Vec<_> = (0..slot.len().min(PERIOD)).map(value).collect();
                encode(slot.dtype, &values)
            }
            None if slot.parameter.kind == Kind::Flag => encode(slot.dtype, &[0.0]),
            None => Vec::new(),
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} {}",
            self.op().name,
            self.label(),
            self.type_name()
        )
    }
}
