//! Runs every variant of a kernel on values given as `f64`, and compares its output slot by slot.

use ascend_aot::{Arg, DType, Element, Kernel, Result, Stream, Tensor};
use half::{bf16, f16};

use crate::target::{self, BUNDLE};

/// Elements in a slot of the output, as in `kernels/slots.py`.
const SLOT: usize = 1024;
/// What the output holds before a launch.
pub const INITIAL: f64 = 5.0;

/// `len` whole numbers from `low` to `high`, in a scrambled order that depends on `seed`.
pub fn integers(seed: u32, len: usize, low: i32, high: i32) -> Vec<f64> {
    let mut state = seed;
    let next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        f64::from(low + (state >> 16) as i32 % (high - low + 1))
    };
    std::iter::repeat_with(next).take(len).collect()
}

/// A tensor of `shape` in row-major order, from its value at each index.
pub fn tabulate<const N: usize>(shape: [usize; N], value: impl Fn([usize; N]) -> f64) -> Vec<f64> {
    let index = |mut position: usize| {
        let mut index = [0; N];
        for axis in (0..N).rev() {
            (index[axis], position) = (position % shape[axis], position / shape[axis]);
        }
        index
    };
    (0..shape.iter().product()).map(index).map(value).collect()
}

/// An operation on integers, for values held as `f64`.
pub fn on_bits(op: fn(i32, i32) -> i32) -> impl Fn(f64, f64) -> f64 {
    move |a, b| op(a as i32, b as i32).into()
}

/// A launch of `function` on `inputs`, followed by one output.
pub struct Case<'a> {
    function: &'a str,
    inputs: &'a [&'a [f64]],
    programs: usize,
    tolerance: f64,
}

impl<'a> Case<'a> {
    pub fn new(function: &'a str, inputs: &'a [&'a [f64]]) -> Self {
        Self {
            function,
            inputs,
            programs: 1,
            tolerance: 0.0,
        }
    }

    pub fn programs(self, programs: usize) -> Self {
        Self { programs, ..self }
    }

    /// Allows this relative error.
    pub fn within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Checks that each slot starts with the given values, and that nothing else was written.
    pub fn gives(&self, slots: &[Vec<f64>]) {
        let mut expected = vec![INITIAL; (slots.len() + 1) * SLOT];
        for (slot, values) in expected.chunks_mut(SLOT).zip(slots) {
            slot[..values.len()].copy_from_slice(values);
        }
        let stream = target::stream();
        for kernel in self.variants() {
            let output = self.launch(&stream, &kernel, expected.len()).unwrap();
            for (position, (found, &wanted)) in output.into_iter().zip(&expected).enumerate() {
                assert!(
                    (found - wanted).abs() <= self.tolerance * wanted.abs(),
                    "{kernel}: element {} of slot {} is {found}, not {wanted}",
                    position % SLOT,
                    position / SLOT,
                );
            }
        }
    }

    /// Checks that each variant fails on the emulator, with an error that holds all of `phrases`.
    #[cfg(feature = "emulator")]
    pub fn fails_with(&self, phrases: &[&str]) {
        for kernel in self.variants() {
            let outcome = self.launch(&target::emulated_stream(), &kernel, 2 * SLOT);
            let message = outcome.expect_err("the launch succeeded").to_string();
            for phrase in phrases {
                assert!(
                    message.contains(phrase),
                    "{kernel}: no {phrase} in: {message}"
                );
            }
        }
    }

    fn variants(&self) -> Vec<Kernel> {
        let is_wanted = |kernel: &Kernel| kernel.function() == self.function;
        let variants: Vec<_> = BUNDLE.kernels().filter(is_wanted).collect();
        assert!(
            !variants.is_empty(),
            "the bundle has no kernel {}",
            self.function
        );
        variants
    }

    fn launch(&self, stream: &Stream, kernel: &Kernel, output_len: usize) -> Result<Vec<f64>> {
        let initial = vec![INITIAL; output_len];
        let values = self.inputs.iter().copied().chain([&initial[..]]);
        let mut tensors: Vec<_> = (kernel.parameters().iter().zip(values))
            .map(|(parameter, values)| upload(stream, parameter.dtype(), values))
            .collect();
        let args: Vec<_> = tensors.iter_mut().map(|tensor| tensor.arg()).collect();
        // SAFETY: each test gives inputs of the sizes that its kernel reads, and all its slots.
        unsafe { kernel.launch(stream, self.programs, &args) }?;
        stream.synchronize()?;
        Ok(tensors[self.inputs.len()].download(stream))
    }
}

/// A tensor of whichever type a variant takes.
trait AnyTensor {
    fn arg(&mut self) -> Arg<'_>;
    fn download(&self, stream: &Stream) -> Vec<f64>;
}

impl<T: Element + Into<f64>> AnyTensor for Tensor<T> {
    fn arg(&mut self) -> Arg<'_> {
        Arg::output(self)
    }

    fn download(&self, stream: &Stream) -> Vec<f64> {
        stream
            .download(self)
            .unwrap()
            .iter()
            .map(|&value| value.into())
            .collect()
    }
}

fn upload(stream: &Stream, dtype: DType, values: &[f64]) -> Box<dyn AnyTensor> {
    fn upload_as<T: Element + Into<f64>>(
        stream: &Stream,
        values: &[f64],
        convert: fn(f64) -> T,
    ) -> Box<dyn AnyTensor> {
        let values: Vec<_> = values.iter().copied().map(convert).collect();
        Box::new(stream.upload_slice(&values, &[values.len()]).unwrap())
    }
    match dtype {
        DType::F16 => upload_as(stream, values, f16::from_f64),
        DType::Bf16 => upload_as(stream, values, bf16::from_f64),
        DType::F32 => upload_as(stream, values, |value| value as f32),
        DType::I8 => upload_as(stream, values, |value| value as i8),
        DType::I32 => upload_as(stream, values, |value| value as i32),
        other => panic!("no kernel here takes {other}"),
    }
}
