//! The collectives, with their checks.

use super::{Communicator, Reduction};
use crate::driver::Exchange;
use crate::extend::{Operand, check_apart, check_contiguous, misshapen};
use crate::kernel::Collective;
use crate::{Arg, DType, Element, Error, Queue, Result, TensorRef};

/// Each only enqueues, but for a rank's first call of its kind. Tensors are contiguous.
///
/// # Errors
///
/// If a tensor has the wrong size or type, has gaps, or overlaps the other, or if `queue` is not
/// this rank's; nothing is then enqueued. Also if HCCL refuses.
#[expect(clippy::missing_errors_doc, reason = "they all have the same")]
impl Communicator {
    /// Replaces `x`, on every rank, with the reduction of all ranks' `x`.
    pub fn all_reduce<T: Element>(
        &self,
        queue: &impl Queue,
        reduction: Reduction,
        x: &mut TensorRef<T>,
    ) -> Result<()> {
        check_reducible::<T>(reduction)?;
        self.in_place(queue, Exchange::AllReduce(reduction), x)
    }

    /// Replaces `x`, on every rank, with that of `root`.
    pub fn broadcast<T: Element>(
        &self,
        queue: &impl Queue,
        root: usize,
        x: &mut TensorRef<T>,
    ) -> Result<()> {
        if root >= self.ranks() {
            return Err(Error::invalid(
                "root",
                format_args!("below the {} ranks", self.ranks()),
                root,
            ));
        }
        self.in_place(queue, Exchange::Broadcast { root: root as u32 }, x)
    }

    /// Fills `out` with every rank's `x`, in the order of the ranks. Its shape is that of `x` with
    /// the ranks as a new first axis, or with the first axis so many times as long.
    pub fn all_gather<T: Element>(
        &self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        self.check_parts("out", out, x)?;
        self.apart(queue, Exchange::AllGather, x.len(), x, out)
    }

    /// Reduces all ranks' `x`, and gives rank `i` part `i` of the result. The shapes are those of
    /// [`all_gather`](Self::all_gather), the other way round.
    pub fn reduce_scatter<T: Element>(
        &self,
        queue: &impl Queue,
        reduction: Reduction,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        check_reducible::<T>(reduction)?;
        self.check_parts("x", x, out)?;
        self.apart(queue, Exchange::ReduceScatter(reduction), out.len(), x, out)
    }

    /// Sends part `j` of rank `i`'s `x` to part `i` of rank `j`'s `out`. Both have one shape, whose
    /// first axis is cut into equal parts.
    pub fn all_to_all<T: Element>(
        &self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        if !x
            .shape()
            .first()
            .is_some_and(|first| first.is_multiple_of(self.ranks()))
        {
            return Err(misshapen(
                "x",
                format_args!(
                    "of a first axis that {} ranks can share equally",
                    self.ranks()
                ),
                x,
            ));
        }
        crate::extend::check_shape("out", out, x.shape())?;
        self.apart(queue, Exchange::AllToAll, x.len() / self.ranks(), x, out)
    }

    fn check_parts<T>(&self, name: &str, whole: &TensorRef<T>, part: &TensorRef<T>) -> Result<()> {
        let ranks = self.ranks();
        let fits = match (whole.shape(), part.shape()) {
            ([first, rest @ ..], part) if *first == ranks && rest == part => true,
            ([first, rest @ ..], [each, tail @ ..]) => {
                each.checked_mul(ranks) == Some(*first) && rest == tail
            }
            _ => false,
        };
        if fits {
            return Ok(());
        }
        Err(misshapen(
            name,
            format_args!("{ranks} parts of shape {:?}", part.shape()),
            whole,
        ))
    }

    fn in_place<T: Element>(
        &self,
        queue: &impl Queue,
        exchange: Exchange,
        x: &mut TensorRef<T>,
    ) -> Result<()> {
        check_contiguous("x", x)?;
        let count = x.len();
        self.submit::<T>(queue, exchange, count, None, ("x", Arg::output(x)))
    }

    fn apart<T: Element>(
        &self,
        queue: &impl Queue,
        exchange: Exchange,
        count: usize,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        check_contiguous("x", x)?;
        check_contiguous("out", out)?;
        check_apart([Operand::new("out", out)], [Operand::new("x", x)])?;
        self.submit::<T>(
            queue,
            exchange,
            count,
            Some(Arg::input(x)),
            ("out", Arg::output(out)),
        )
    }

    fn submit<T: Element>(
        &self,
        queue: &impl Queue,
        exchange: Exchange,
        count: usize,
        input: Option<Arg<'_>>,
        output: (&'static str, Arg<'_>),
    ) -> Result<()> {
        let collective = Collective {
            rank: &self.handle,
            exchange,
            count: count as u64,
            dtype: T::DTYPE,
            input,
            output,
        };
        // SAFETY: the tensors are contiguous, and have the sizes that the exchange needs.
        unsafe { queue.collective(&collective) }
    }
}

fn check_reducible<T: Element>(reduction: Reduction) -> Result<()> {
    use DType::{Bf16, F16, F32, I8, I16, I32, I64};
    match (T::DTYPE, reduction) {
        (I16 | Bf16, Reduction::Product) => Err(Error::invalid(
            "x",
            "of a type whose product HCCL has: i8, i32, i64, f16 or f32",
            T::DTYPE,
        )),
        (I8 | I16 | I32 | I64 | F16 | Bf16 | F32, _) => Ok(()),
        (other, _) => Err(Error::invalid(
            "x",
            "of a signed integer type, f16, bf16 or f32",
            other,
        )),
    }
}
