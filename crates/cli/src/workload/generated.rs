//! A case's generated operands, and the comparison of its result with the f64 reference.

use ascend_aot::ops::{Indices, reference};
use ascend_aot::{Result, Stream, Tensor};
use fastrand::Rng;

use super::call::{Call, LayerNormCall, MatmulCall, ReorderCall, RowChoice};
use super::case::{Case, IndexSource, Op, bias_shape};
use super::float_type::{Real, with_float};
use super::verdict::Verdict;

/// Values repeat after this many, to fill a large tensor quickly. It is prime, so rows still differ.
const PERIOD: usize = 65521;

/// A call that can judge its own result.
pub trait Generated: Call {
    /// Launches the op and compares what it wrote with the reference.
    fn verify(&mut self, stream: &Stream) -> Result<Verdict>;
}

/// Puts the case's operands on the device: always the same ones, with outputs full of NaN.
pub fn stage(case: Case, stream: &Stream) -> Result<Box<dyn Generated>> {
    with_float!(case.float_type, T => stage_as::<T>(case, stream))
}

fn stage_as<T: Real>(case: Case, stream: &Stream) -> Result<Box<dyn Generated>> {
    let mut rng = Rng::with_seed(1);
    let mut random = |shape: &[usize]| random_tensor::<T>(stream, &mut rng, shape);
    let baseline = case.baseline;
    Ok(match case.op {
        Op::LayerNorm { rows, columns } => Box::new(LayerNormCall {
            x: random(&[rows, columns])?,
            weight: Some(random(&[columns])?),
            bias: Some(random(&[columns])?),
            eps: 1e-5,
            baseline,
            out: nans(stream, &[rows, columns])?,
            mean: Some(nans(stream, &[rows])?),
            rstd: Some(nans(stream, &[rows])?),
        }),
        Op::Matmul {
            m,
            n,
            k,
            transpose_y,
            bias,
        } => Box::new(MatmulCall {
            x: random(&[m, k])?,
            y: random(&if transpose_y { [n, k] } else { [k, n] })?,
            transpose_y,
            bias: bias_shape(bias, m, n)
                .map(|shape| random(&shape))
                .transpose()?,
            baseline,
            out: nans(stream, &[m, n])?,
        }),
        Op::Reorder {
            rows,
            columns,
            indices,
        } => Box::new(ReorderCall {
            x: random(&[rows, columns])?,
            rows: upload_rows(stream, rows, indices)?,
            baseline,
            out: nans(stream, &[rows, columns])?,
        }),
    })
}

/// Values from -1 to 2, so that the mean is not 0.
fn random_tensor<T: Real>(stream: &Stream, rng: &mut Rng, shape: &[usize]) -> Result<Tensor<T>> {
    let len: usize = shape.iter().product();
    let period: Vec<_> = (0..len.min(PERIOD))
        .map(|_| T::from_f32(3.0 * rng.f32() - 1.0))
        .collect();
    stream.upload_slice(&period.repeat(len.div_ceil(PERIOD))[..len], shape)
}

fn nans<T: Real>(stream: &Stream, shape: &[usize]) -> Result<Tensor<T>> {
    stream.upload_slice(
        &[T::from_f32(f32::NAN)].repeat(shape.iter().product()),
        shape,
    )
}

/// The same shuffle of `rows` rows every time.
fn permutation(rows: usize) -> Vec<i32> {
    let mut order: Vec<_> = (0..).take(rows).collect();
    Rng::with_seed(2).shuffle(&mut order);
    order
}

fn upload_rows(stream: &Stream, rows: usize, source: IndexSource) -> Result<RowChoice> {
    let order = permutation(rows);
    Ok(match source {
        IndexSource::Checked => RowChoice::Checked(Indices::new(stream, &order, rows)?),
        IndexSource::OnDeviceI32 => RowChoice::OnDeviceI32(stream.upload_slice(&order, &[rows])?),
        IndexSource::OnDeviceI64 => {
            let wide: Vec<_> = order.into_iter().map(i64::from).collect();
            RowChoice::OnDeviceI64(stream.upload_slice(&wide, &[rows])?)
        }
    })
}

fn download_optional<T: Real>(
    stream: &Stream,
    tensor: &Option<Tensor<T>>,
) -> Result<Option<Vec<T>>> {
    tensor
        .as_ref()
        .map(|tensor| stream.download_vec(tensor))
        .transpose()
}

impl<T: Real> Generated for LayerNormCall<T> {
    fn verify(&mut self, stream: &Stream) -> Result<Verdict> {
        let expected = reference::layer_norm(
            &stream.download_vec(&self.x)?,
            self.x.columns(),
            download_optional(stream, &self.weight)?.as_deref(),
            download_optional(stream, &self.bias)?.as_deref(),
            self.eps,
        );
        self.launch(stream)?;
        let mut verdict = Verdict::from(expected.y.compare(&stream.download_vec(&self.out)?));
        for (found, expected) in [(&self.mean, &expected.mean), (&self.rstd, &expected.rstd)] {
            if let Some(found) = download_optional(stream, found)? {
                verdict = verdict.worse(expected.compare(&found).into());
            }
        }
        Ok(verdict)
    }
}

impl<T: Real> Generated for MatmulCall<T> {
    fn verify(&mut self, stream: &Stream) -> Result<Verdict> {
        let expected = reference::matmul(
            &stream.download_vec(&self.x)?,
            &stream.download_vec(&self.y)?,
            download_optional(stream, &self.bias)?.as_deref(),
            [self.out.rows(), self.out.columns(), self.x.columns()],
            self.transpose_y,
        );
        self.launch(stream)?;
        Ok(expected.compare(&stream.download_vec(&self.out)?).into())
    }
}

impl<T: Real> Generated for ReorderCall<T> {
    fn verify(&mut self, stream: &Stream) -> Result<Verdict> {
        let x = stream.download_vec(&self.x)?;
        let rows: Vec<_> = x.chunks(self.x.columns()).collect();
        let expected = permutation(rows.len())
            .into_iter()
            .flat_map(|row| rows[row as usize]);
        self.launch(stream)?;
        Ok(Verdict::of_bits(&stream.download_vec(&self.out)?, expected))
    }
}
