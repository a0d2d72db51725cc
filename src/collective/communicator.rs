//! Making a rank's communicator.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{panic, thread};

use ascend_aot_sys::ACL_STOP_ON_FAILURE;

use super::RootInfo;
use crate::driver::{Handle, Rank, call, check_hccl, create};
use crate::engine::Context;
use crate::{Error, Result, Stream};

const DEFAULT_TIMEOUT_MS: i32 = 300_000;

/// One rank of a group. Its collectives go to the stream that it was made for, or to a capture of
/// that stream, which keep it and their tensors alive while they are in flight.
///
/// Any failure ends the whole group: drop its streams and communicators, so that the others learn.
#[derive(Debug)]
pub struct Communicator {
    pub(super) handle: Arc<Rank>,
    rank: usize,
    ranks: usize,
}

impl Communicator {
    /// Joins a group as `rank` of `ranks`, and blocks until all have. From then on `stream` skips
    /// its work after a fault, so that no other rank is sent what the fault left.
    ///
    /// # Errors
    ///
    /// If `rank` is not below `ranks`, HCCL is not installed, or the ranks disagree or do not arrive.
    pub fn new(stream: &Stream, root: &RootInfo, rank: usize, ranks: usize) -> Result<Self> {
        let count =
            u32::try_from(ranks).map_err(|_| Error::invalid("ranks", "below 2^32", ranks))?;
        if rank >= ranks {
            return Err(Error::invalid(
                "rank",
                format_args!("below the {ranks} ranks"),
                rank,
            ));
        }
        let session = stream.device().session();
        let acl = session.bind()?;
        let hccl = acl.hccl()?;
        let root = root.as_bytes().as_ptr().cast();
        let raw = create(|out| {
            let _alone = session.hccl_turn.lock();
            // SAFETY: `root` is a whole root info, and `out` is valid for the write.
            let status = unsafe { hccl.HcclCommInitRootInfo(count, root, rank as u32, out) };
            check_hccl(acl, "HcclCommInitRootInfo", status)
        })?;
        let handle = Arc::new(Rank {
            acl: acl.clone(),
            hccl,
            raw,
            home: Some((stream.identity(), Arc::clone(session))),
            timeout_ms: DEFAULT_TIMEOUT_MS.into(),
        });
        // SAFETY: the stream is live, and its context is current.
        unsafe {
            call!(
                acl,
                aclrtSetStreamFailureMode(stream.as_raw(), ACL_STOP_ON_FAILURE.into())
            )
        }?;
        Ok(Self {
            handle,
            rank,
            ranks,
        })
    }

    /// A group of the cards of this process. Rank `i` is that of `streams[i]`.
    ///
    /// # Errors
    ///
    /// If there is no stream, two are of one card, or as for [`new`](Self::new).
    pub fn for_streams(streams: &[Stream]) -> Result<Vec<Self>> {
        let cards: Vec<_> = streams
            .iter()
            .map(|stream| stream.device().session().index())
            .collect();
        if cards.is_empty() || (1..cards.len()).any(|at| cards[..at].contains(&cards[at])) {
            let expected = "one for each of several cards, from `DeviceOptions::open_cards`";
            return Err(Error::invalid(
                "streams",
                expected,
                format_args!("of the cards {cards:?}"),
            ));
        }
        let root = &RootInfo::new(streams[0].device())?;
        thread::scope(|scope| {
            let start = |(rank, stream)| {
                thread::Builder::new()
                    .spawn_scoped(scope, move || Self::new(stream, root, rank, streams.len()))
            };
            let threads: Vec<_> = streams.iter().enumerate().map(start).collect();
            let finish = |thread: std::io::Result<thread::ScopedJoinHandle<'_, _>>| match thread {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|bug| panic::resume_unwind(bug)),
                Err(cause) => Err(Error::unsupported(
                    format_args!("no thread can start for a rank: {cause}"),
                    "raise the limit on threads",
                )),
            };
            threads.into_iter().map(finish).collect()
        })
    }

    /// Borrows an engine's own `HcclComm`, for collectives on an engine's [`Call`](crate::engine::Call).
    ///
    /// # Errors
    ///
    /// If the process has no HCCL, or it refuses the handle.
    ///
    /// # Safety
    ///
    /// `raw` is a communicator of `context`, and outlives this value and all work enqueued with it.
    /// No two threads call HCCL for its device at once.
    pub unsafe fn from_raw(context: &Context, raw: *mut c_void) -> Result<Self> {
        let acl = context.acl();
        let (hccl, mut rank, mut ranks) = (acl.hccl()?, 0, 0);
        // SAFETY: the caller vouches for the handle, and the pointers are valid for the writes.
        unsafe {
            check_hccl(acl, "HcclGetRankId", hccl.HcclGetRankId(raw, &mut rank))?;
            check_hccl(
                acl,
                "HcclGetRankSize",
                hccl.HcclGetRankSize(raw, &mut ranks),
            )?;
        }
        let handle = Rank {
            acl: acl.clone(),
            hccl,
            raw: Handle(raw),
            home: None,
            timeout_ms: 0.into(),
        };
        Ok(Self {
            handle: Arc::new(handle),
            rank: rank as usize,
            ranks: ranks as usize,
        })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks the group has.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// How long a wait may take while a collective enqueued from now on is in flight: five minutes
    /// by default. A card would otherwise wait half an hour for a dead peer. After a time-out the
    /// stream is poisoned, and what its work uses is never freed.
    pub fn set_timeout(&self, timeout: Duration) {
        let milliseconds = i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX);
        self.handle
            .timeout_ms
            .store(milliseconds.max(1), Ordering::Relaxed);
    }
}
