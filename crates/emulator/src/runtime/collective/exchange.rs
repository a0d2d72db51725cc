//! Running a collective that every rank has reached.

use ascend_aot_sys::{self as sys, HcclReduceOp};

use super::call::Kind;
use super::enqueue::Collective;
use super::group::disagreement;
use crate::checker::{Finding, Stamp};
use crate::machine::{Element, scalar};
use crate::runtime::schedule::check_needs;
use crate::runtime::state::{Locked, Queued};
use crate::runtime::task::Work;
use crate::runtime::{Failure, Handle, Outcome, Runtime, catch_panic};

/// A rank's share, and when it happens.
type Share<'a> = (&'a Collective, &'a Stamp);

fn share(queued: &Queued) -> Option<Share<'_>> {
    match &queued.task.work {
        Work::Collective(collective) => Some((collective, &queued.stamp)),
        _ => None,
    }
}

fn failure(reason: &str) -> Failure {
    Failure::new(sys::ACL_ERROR_RT_SUSPECT_REMOTE_ERROR, reason)
}

impl Runtime {
    /// Runs the collective at the front of `stream` on all its ranks, or fails it on this one.
    pub(in crate::runtime) fn meet(
        &self,
        state: &mut Locked<'_>,
        stream: Handle,
        own: &Collective,
    ) -> Outcome {
        let handle = own.communicator.group;
        let group = state.groups.get_mut(handle)?;
        if let Some(reason) = &group.broken {
            let (fault, pending) = (
                failure(reason),
                &mut group.members[own.communicator.rank].pending,
            );
            if let Some(position) = pending.iter().position(|&each| each == stream) {
                pending.remove(position);
            }
            state.streams.get_mut(stream)?.queue.pop_front();
            return self.complete(state, stream, Err(fault));
        }

        let streams: Vec<_> = group
            .members
            .iter_mut()
            .filter_map(|member| member.pending.pop_front())
            .collect();
        let (mut tasks, mut problem, mut all) = (Vec::new(), None, Stamp::default());
        for (rank, &handle) in streams.iter().enumerate() {
            let stream = state.streams.get_mut(handle)?;
            stream.running = true;
            if let Some(fault) = stream.fault.as_ref().filter(|_| stream.stops_on_failure) {
                problem.get_or_insert(format!("rank {rank} has failed: {}", fault.message));
            }
            tasks.extend(stream.queue.pop_front());
        }
        // Whatever any rank did before it happens before whatever any rank does after it.
        tasks.iter().for_each(|task| all.join(&task.stamp));
        tasks.iter_mut().for_each(|task| task.stamp.join(&all));

        let shares: Vec<_> = tasks.iter().filter_map(share).collect();
        let calls: Vec<_> = shares.iter().map(|(each, _)| each.to_string()).collect();
        let released = |state: &Locked<'_>| {
            let mut each = tasks.iter().enumerate();
            each.find_map(|(rank, task)| {
                Some(format!(
                    "on rank {rank}, {}",
                    check_needs(state, task).err()?.message
                ))
            })
        };
        let mut problem = problem
            .or_else(|| disagreement(&calls))
            .or_else(|| released(state));
        if problem.is_none() {
            let outcome = Locked::unlocked(state, || catch_panic(|| self.exchange(&shares)));
            problem = released(state).or(outcome.err().map(|failure| failure.message));
        }
        let group = state.groups.get_mut(handle)?;
        let outcome = problem.map_or(Ok(()), |reason| Err(failure(group.fail(reason))));
        for handle in streams {
            let stream = state.streams.get_mut(handle)?;
            if self.checker.is_some() {
                stream
                    .queue
                    .iter_mut()
                    .for_each(|later| later.stamp.join(&all));
                stream.learned.join(&all);
                stream.stamp.join(&all);
            }
            self.complete(state, handle, outcome.clone())?;
        }
        Ok(())
    }

    fn exchange(&self, shares: &[Share<'_>]) -> Outcome {
        let (call, ranks) = (shares[0].0.call, shares.len());
        let ([input_bytes, _], part) = (call.buffer_bytes(ranks), call.part_bytes());
        // Every input is read before any output is written, since they may be the same memory.
        let mut inputs = Vec::new();
        for (each, _) in shares {
            let mut bytes = vec![0; input_bytes as usize];
            self.memories[each.device].read(each.from, &mut bytes)?;
            inputs.push(bytes);
        }

        let piece =
            |rank: usize, index: usize| &inputs[rank][index * part as usize..][..part as usize];
        let reduced = |reduction, index| {
            let element = call.reduced_element().unwrap_or(Element::I8);
            let mut total = piece(0, index).to_vec();
            (1..ranks).for_each(|rank| reduce(element, reduction, &mut total, piece(rank, index)));
            total
        };
        let mut common = None;
        for (rank, &(each, stamp)) in shares.iter().enumerate() {
            // A part of the output, with the rank whose input it is, and which part of that.
            let write = |target: usize, bytes: &[u8], (source, index): (usize, usize)| -> Outcome {
                let to = each.to + target as u64 * part;
                self.memories[each.device].write(to, bytes)?;
                let from = shares[source].0.from + index as u64 * part;
                let checked = self
                    .checker
                    .as_ref()
                    .map(|checker| checker.transfer(stamp, Some(to), Some(from), part));
                checked
                    .unwrap_or(Ok(()))
                    .map_err(|Finding(text)| failure(&format!("on rank {rank}, {text}")))
            };
            match call.kind {
                Kind::AllReduce(reduction) => write(
                    0,
                    common.get_or_insert_with(|| reduced(reduction, 0)),
                    (rank, 0),
                )?,
                Kind::ReduceScatter(reduction) => {
                    write(0, &reduced(reduction, rank), (rank, rank))?
                }
                Kind::Broadcast { root } => write(0, piece(root as usize, 0), (root as usize, 0))?,
                Kind::AllGather => {
                    (0..ranks).try_for_each(|peer| write(peer, piece(peer, 0), (peer, 0)))?
                }
                Kind::AllToAll => {
                    (0..ranks).try_for_each(|peer| write(peer, piece(peer, rank), (peer, rank)))?
                }
            }
            if self.settings.is_profiled() {
                let mut profiler = self.profilers[each.device].lock();
                profiler.add_collective(
                    call.kind.name(),
                    &each.label,
                    call.bytes_per_peer(ranks),
                    ranks - 1,
                );
            }
        }
        Ok(())
    }
}

/// Each step rounds to the element's type, as a card's may.
fn reduce(element: Element, reduction: HcclReduceOp, total: &mut [u8], more: &[u8]) {
    let size = element.bytes();
    for (total, more) in total.chunks_exact_mut(size).zip(more.chunks_exact(size)) {
        let [left, right] = [&*total, more].map(|bytes| scalar::from_bytes(element, bytes));
        let result = if element.is_float() {
            let [left, right] = [left, right].map(|bits| scalar::to_f64(element, bits));
            let value = match reduction {
                sys::HCCL_REDUCE_SUM => left + right,
                sys::HCCL_REDUCE_PROD => left * right,
                _ if left.is_nan() || right.is_nan() => f64::NAN,
                sys::HCCL_REDUCE_MAX => left.max(right),
                _ => left.min(right),
            };
            scalar::from_f64(element, value)
        } else {
            match reduction {
                sys::HCCL_REDUCE_SUM => left.wrapping_add(right),
                sys::HCCL_REDUCE_PROD => left.wrapping_mul(right),
                sys::HCCL_REDUCE_MAX => left.max(right),
                _ => left.min(right),
            }
        };
        total.copy_from_slice(&result.to_le_bytes()[..size]);
    }
}
