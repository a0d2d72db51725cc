//! Sampling's builder, checks and launches.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{
    Operand, Scratch, axes, check_apart, check_shape, length, misshapen, stride,
};
use ascend_aot::{Float, Queue, Result, TensorRef, TensorView};

use super::kernels::{sample_pick, sample_survey};

/// The logits that the survey summarises at a time, as in `kernel.py`.
const CHUNK: usize = 4096;
/// The pick holds one summary in each of 64 lanes.
const MAX_VOCABULARY: usize = 64 * CHUNK;

/// Picks a token for each row of logits: the first largest, or a draw.
///
/// Each setting has one element a row and is read on the device, so one graph serves any mix of
/// requests. A draw applies top-k and then top-p, both of which keep ties. Of the tokens left, in
/// the order of their ids, it takes the first whose cumulative probability passes `uniform`.
///
/// A NaN logit counts as minus infinity, and the token is in range whatever the inputs hold.
///
/// ```
/// use ascend_aot_llm::Sample;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let logits = stream.upload_slice(&[1.0_f32, 0.0, 1.0, 1.0, 0.0, 1.0], &[2, 3])?;
/// let temperature = stream.upload_slice(&[0.0, 0.7], &[2])?;
/// let uniform = stream.upload_slice(&[0.0, 0.51], &[2])?;
/// let mut tokens = stream.empty(&[2])?;
///
/// Sample::new()
///     .temperature(&temperature, &uniform)
///     .top_k(&*stream.upload_slice(&[0, 2], &[2])?)
///     .run_into(&stream, &logits, &mut tokens)?;
/// assert_eq!(stream.download_vec(&tokens)?, [0, 2]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct Sample<'a> {
    temperature: Option<&'a TensorRef<f32>>,
    uniform: Option<&'a TensorRef<f32>>,
    top_k: Option<&'a TensorRef<i32>>,
    top_p: Option<&'a TensorRef<f32>>,
}

impl<'a> Sample<'a> {
    /// Greedy: the first largest logit of each row.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Draws from `softmax(logits / temperature)`, by a random number in `0..1` for each row. A row
    /// whose temperature is not above 0 stays greedy.
    #[inline]
    pub fn temperature(
        mut self,
        temperature: &'a TensorRef<f32>,
        uniform: &'a TensorRef<f32>,
    ) -> Self {
        (self.temperature, self.uniform) = (Some(temperature), Some(uniform));
        self
    }

    /// Keeps the logits that reach the k-th largest. A k of 0 or less keeps all.
    #[inline]
    pub fn top_k(mut self, top_k: &'a TensorRef<i32>) -> Self {
        self.top_k = Some(top_k);
        self
    }

    /// Keeps the fewest of the largest logits whose probabilities sum to p, and their equals. A p
    /// of 1 or more keeps all.
    #[inline]
    pub fn top_p(mut self, top_p: &'a TensorRef<f32>) -> Self {
        self.top_p = Some(top_p);
        self
    }

    /// Enqueues the op. `logits` is `[B, V]`, with V up to 262,144, and `out` is `[B]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `out` overlaps another operand, there is no room for
    /// scratch memory, or a launch fails.
    #[inline]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        logits: &TensorRef<T>,
        out: &mut TensorRef<i32>,
    ) -> Result<()> {
        let [rows, vocabulary] = self.check(logits, out)?;
        let chunks = rows * vocabulary.div_ceil(CHUNK);
        length("chunks", chunks)?;
        let (survey, pick) = (sample_survey::Kernel::new()?, sample_pick::Kernel::new()?);
        let cores = queue.cores().vector as usize;

        let draws = self.temperature.is_some();
        let sorts = draws && (self.top_k.is_some() || self.top_p.is_some());
        let mut peaks = Scratch::new(queue, &[chunks])?;
        let mut masses = Scratch::new(queue, &[chunks * usize::from(draws)])?;
        let mut sorted = Scratch::new(queue, &[chunks * usize::from(sorts), CHUNK])?;

        let absent = TensorView::absent();
        let [temperature, uniform, top_p] =
            [self.temperature, self.uniform, self.top_p].map(|setting| setting.unwrap_or(&absent));
        let absent = absent.reinterpret();
        let top_k = self.top_k.unwrap_or(&absent);
        macro_rules! args {
            ($kernel:ident { $($own:tt)* }) => {
                $kernel::Args {
                    logits,
                    temperature,
                    top_k,
                    top_p,
                    rows: rows as i32,
                    v: vocabulary as i32,
                    stride: stride(logits),
                    has_temperature: draws.into(),
                    has_top_k: self.top_k.is_some().into(),
                    has_top_p: self.top_p.is_some().into(),
                    $($own)*
                }
            };
        }
        let args = args!(sample_survey {
            peaks: &mut peaks,
            masses: &mut masses,
            sorted: &mut sorted,
        });
        // SAFETY: programs take distinct chunks, and write each one's own place in the scratch:
        // its mass only with a temperature, and its sort only with a filter too.
        unsafe { survey.launch(queue, chunks.min(cores), args) }?;
        let args = args!(sample_pick {
            peaks: &peaks,
            masses: &masses,
            sorted: &sorted,
            uniform,
            out,
        });
        // SAFETY: programs take distinct rows, and read only what the survey wrote for them and
        // one chunk of the row's logits.
        unsafe { pick.launch(queue, rows.min(cores), args) }
    }

    #[inline]
    fn check<T>(&self, logits: &TensorRef<T>, out: &TensorRef<i32>) -> Result<[usize; 2]> {
        let [rows, vocabulary] = axes("logits", logits)?;
        if !(1..=MAX_VOCABULARY).contains(&vocabulary) {
            let expected = format_args!("of 1 to {MAX_VOCABULARY} columns");
            return Err(misshapen("logits", expected, logits));
        }
        check_shape("out", out, &[rows])?;
        for (name, setting) in [
            ("temperature", self.temperature),
            ("uniform", self.uniform),
            ("top_p", self.top_p),
        ] {
            setting.map_or(Ok(()), |setting| check_shape(name, setting, &[rows]))?;
        }
        (self.top_k).map_or(Ok(()), |top_k| check_shape("top_k", top_k, &[rows]))?;
        check_apart(
            [Operand::new("out", out)],
            [
                Operand::new("logits", logits),
                Operand::optional("temperature", self.temperature),
                Operand::optional("uniform", self.uniform),
                Operand::optional("top_k", self.top_k),
                Operand::optional("top_p", self.top_p),
            ],
        )?;
        Ok([rows, vocabulary])
    }
}
