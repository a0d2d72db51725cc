//! This crate's own Triton kernels, as safe functions: each checks what its kernel assumes.

use std::iter;

use anyhow::{Context, Result, ensure};
use ascend_aot::{Float, Stream, Tensor, TensorRef};

mod generated {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// How a batch's rows, one for each token, divide into sentences. No row is padding.
pub struct Sentences {
    /// The first row of each sentence, and then the number of rows.
    starts: Tensor<i32>,
    count: usize,
    rows: usize,
    longest: usize,
}

impl Sentences {
    pub fn new(stream: &Stream, lengths: &[usize]) -> Result<Self> {
        ensure!(!lengths.contains(&0), "a sentence has no tokens");
        let ends = lengths.iter().scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        let starts = iter::once(0)
            .chain(ends)
            .map(i32::try_from)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            starts: stream.upload_slice(&starts, &[starts.len()])?,
            count: lengths.len(),
            rows: lengths.iter().sum(),
            longest: lengths.iter().copied().max().unwrap_or(0),
        })
    }
}

/// Multi-head self-attention within each sentence. A row of `qkv` is a query, a key and a value.
pub fn attention<T: Float>(
    stream: &Stream,
    qkv: &TensorRef<T>,
    sentences: &Sentences,
    heads: usize,
) -> Result<Tensor<T>> {
    use generated::attention::{Args, Kernel};

    dense_len(qkv)?;
    ensure!(
        heads > 0 && qkv.rows() == sentences.rows && qkv.columns().is_multiple_of(3 * heads),
        "attention with {heads} heads cannot take the shape {:?}",
        qkv.shape()
    );
    let hidden = qkv.columns() / 3;
    let (head, longest) = (hidden / heads, sentences.longest);
    let kernel =
        Kernel::select(|tile| tile.head == head && tile.keys >= longest).with_context(|| {
            format!("kernels.toml has no attention for {longest} tokens and heads of {head}")
        })?;
    let mut out = stream.empty(&[sentences.rows, hidden])?;
    let args = Args {
        qkv,
        starts: &sentences.starts,
        out: &mut out,
        hidden: hidden.try_into()?,
        scale: (head as f32).sqrt().recip(),
    };
    // SAFETY: `starts` covers exactly the rows of `qkv` and `out`, which are dense and as wide as
    // the heads need. Each program writes its own sentence and head, and together they fill `out`.
    unsafe { kernel.launch(stream, [sentences.count, heads], args) }?;
    Ok(out)
}

/// `x += y`
pub fn add<T: Float>(stream: &Stream, x: &mut TensorRef<T>, y: &TensorRef<T>) -> Result<()> {
    use generated::add::{Args, Kernel};

    ensure!(
        x.shape() == y.shape(),
        "cannot add {:?} to {:?}",
        y.shape(),
        x.shape()
    );
    let count = dense_len(x).and(dense_len(y))?;
    let kernel = Kernel::new()?;
    let grid = programs(stream, x.len(), kernel.constants().block);
    // SAFETY: both tensors are dense with `count` elements, and no two programs share a block.
    Ok(unsafe { kernel.launch(stream, grid, Args { x, y, count }) }?)
}

/// `x = gelu(x)`
pub fn gelu<T: Float>(stream: &Stream, x: &mut TensorRef<T>) -> Result<()> {
    use generated::gelu::{Args, Kernel};

    let count = dense_len(x)?;
    let kernel = Kernel::new()?;
    let grid = programs(stream, x.len(), kernel.constants().block);
    // SAFETY: `x` is dense with `count` elements, and no two programs share a block.
    Ok(unsafe { kernel.launch(stream, grid, Args { x, count }) }?)
}

/// The mean of each sentence's rows, scaled to length 1.
pub fn pool<T: Float>(
    stream: &Stream,
    x: &TensorRef<T>,
    sentences: &Sentences,
) -> Result<Tensor<f32>> {
    use generated::pool::{Args, Kernel};

    dense_len(x)?;
    ensure!(x.rows() == sentences.rows, "expected a row for each token");
    let hidden = x.columns();
    let kernel = Kernel::select(|tile| tile.cols >= hidden)?;
    let mut out = stream.empty(&[sentences.count, hidden])?;
    let args = Args {
        x,
        starts: &sentences.starts,
        out: &mut out,
        hidden: hidden.try_into()?,
    };
    // SAFETY: `starts` covers exactly the rows of `x`, and each program fills one row of `out`.
    unsafe { kernel.launch(stream, sentences.count, args) }?;
    Ok(out)
}

/// The kernels take no strides, and their offsets are `i32`s that may step past the end.
fn dense_len<T: Float>(tensor: &TensorRef<T>) -> Result<i32> {
    ensure!(
        tensor.is_contiguous(),
        "the tensor has gaps between its rows"
    );
    ensure!(
        tensor.len() <= 1 << 30,
        "the tensor has more than 2^30 elements"
    );
    Ok(tensor.len() as i32)
}

/// More programs than cores would only queue up.
fn programs(stream: &Stream, elements: usize, block: usize) -> usize {
    elements.div_ceil(block).min(stream.cores().vector as usize)
}
