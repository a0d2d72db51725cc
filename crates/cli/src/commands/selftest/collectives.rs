//! Each collective once, across this host's cards.

use std::thread;

use anyhow::{Result, anyhow, ensure};
use ascend_aot::collective::{Communicator, Reduction};
use ascend_aot::{Device, DeviceChoice, DeviceOptions, Stream};
use ascend_aot_sys::Acl;

/// What it found, if nothing failed.
pub fn check(device: &Device, options: &DeviceOptions) -> Result<String> {
    let cards = if device.is_emulated() {
        options.open_cards(2)?
    } else {
        let mut count = 0;
        // SAFETY: the pointer is valid for the write, and `device` keeps ACL initialised.
        unsafe { Acl::find()?.aclrtGetDeviceCount(&raw mut count) };
        if count < 2 {
            return Ok("the collectives are not tried, since there is one card".to_owned());
        }
        options
            .clone()
            .choice(DeviceChoice::Npu(0))
            .open_cards(count as usize)?
    };
    let streams = cards
        .iter()
        .map(Device::stream)
        .collect::<Result<Vec<_>, _>>()?;
    let ranks = Communicator::for_streams(&streams)?;
    thread::scope(|scope| {
        let start = |(stream, own)| {
            thread::Builder::new().spawn_scoped(scope, move || exchange(stream, &own))
        };
        let threads: Vec<_> = streams.into_iter().zip(ranks).map(start).collect();
        threads.into_iter().try_for_each(|thread| {
            thread?
                .join()
                .map_err(|_| anyhow!("a rank's thread panicked"))?
        })
    })?;
    Ok(format!("the collectives pass on {} cards", cards.len()))
}

/// Whole numbers, so that the order of a sum does not show.
fn exchange(mut stream: Stream, own: &Communicator) -> Result<()> {
    let (rank, ranks) = (own.rank(), own.ranks());
    let value = |rank: usize, part: usize| (rank * ranks + part) as f32;
    let each = |value: &dyn Fn(usize) -> f32| (0..ranks).map(value).collect::<Vec<_>>();
    let sums = each(&|part| (0..ranks).map(|rank| value(rank, part)).sum());

    let upload = || stream.upload_slice(&each(&|part| value(rank, part)), &[ranks]);
    let (x, mut summed, mut replayed, mut sent) = (upload()?, upload()?, upload()?, upload()?);
    let (mut part, mut gathered, mut swapped) = (
        stream.empty(&[1])?,
        stream.empty(&[ranks])?,
        stream.empty(&[ranks])?,
    );
    own.all_reduce(&stream, Reduction::Sum, &mut summed)?;
    own.reduce_scatter(&stream, Reduction::Sum, &x, &mut part)?;
    own.all_gather(&stream, &part, &mut gathered)?;
    own.all_to_all(&stream, &x, &mut swapped)?;
    own.broadcast(&stream, 1, &mut sent)?;
    let graph = stream.capture(|capture| own.all_reduce(capture, Reduction::Sum, &mut replayed))?;
    stream.replay(&graph)?;

    for (name, tensor, expected) in [
        ("all-reduce", summed, &sums),
        ("reduce-scatter or all-gather", gathered, &sums),
        ("all-to-all", swapped, &each(&|peer| value(peer, rank))),
        ("broadcast", sent, &each(&|part| value(1, part))),
        ("replayed all-reduce", replayed, &sums),
    ] {
        let found = stream.download_vec(&tensor)?;
        ensure!(
            found == *expected,
            "{name} gave rank {rank} {found:?}, not {expected:?}"
        );
    }
    Ok(())
}
