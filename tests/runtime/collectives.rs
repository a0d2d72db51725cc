//! Collectives that succeed, on emulated cards under the checker.

use std::{ptr, thread};

use ascend_aot::collective::{Communicator, Reduction, RootInfo};
use ascend_aot::engine::{DryRun, Workspace};
use ascend_aot::{Device, DeviceChoice, Element, Result, Stream, bf16};
use ascend_aot_emulator::Emulator;

use crate::common::*;
use crate::host::{Host, context};

/// Runs `rank` on a thread for each card, which owns its stream and its communicator.
pub fn on_ranks<T: Send>(
    cards: &[Device],
    rank: impl Fn(&mut Stream, &Communicator) -> T + Sync,
) -> Vec<T> {
    let streams: Vec<_> = cards.iter().map(|card| card.stream().unwrap()).collect();
    let communicators = Communicator::for_streams(&streams).unwrap();
    thread::scope(|scope| {
        let rank = &rank;
        let threads: Vec<_> = (streams.into_iter().zip(communicators))
            .map(|(mut stream, own)| scope.spawn(move || rank(&mut stream, &own)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

pub fn cards(emulator: &Emulator, count: u32) -> Vec<Device> {
    (0..count).map(|index| open(emulator, index)).collect()
}

fn checked(count: u32, rank: impl Fn(&mut Stream, &Communicator) -> Result<()> + Sync) {
    let emulator = Emulator::builder().devices(count).check(true).build();
    on_ranks(&cards(&emulator, count), |stream, own| {
        rank(stream, own).unwrap()
    });
    assert_released(&emulator);
}

fn reduced<T: Element>(stream: &Stream, own: &Communicator, by: Reduction, values: [T; 3]) -> T {
    let mut x = stream.upload_slice(&[values[own.rank()]], &[1]).unwrap();
    own.all_reduce(stream, by, &mut x).unwrap();
    stream.download_vec(&x).unwrap()[0]
}

#[test]
fn each_reduction_combines_every_rank() {
    checked(3, |stream, own| {
        assert_eq!(
            reduced(stream, own, Reduction::Sum, [1.5_f32, 2.0, -8.0]),
            -4.5
        );
        assert_eq!(
            reduced(stream, own, Reduction::Product, [3_i64, -5, 1 << 40]),
            -15 << 40
        );
        assert_eq!(reduced(stream, own, Reduction::Max, [-3_i8, 7, -128]), 7);
        assert_eq!(
            reduced(
                stream,
                own,
                Reduction::Min,
                [2.0, -1.0, 4.0].map(bf16::from_f32)
            ),
            -bf16::ONE
        );
        Ok(())
    });
}

#[test]
fn parts_go_where_each_collective_says() {
    checked(3, |stream, own| {
        let rank = own.rank() as i32;
        let mut x = stream.upload_slice(&[0, 1, 2].map(|part| 10 * rank + part), &[3])?;
        let (mut all, mut one, mut swapped) = (
            stream.empty(&[3, 3])?,
            stream.empty(&[1])?,
            stream.empty(&[3])?,
        );
        own.all_gather(stream, &x, &mut all)?;
        own.reduce_scatter(stream, Reduction::Sum, &x, &mut one)?;
        own.all_to_all(stream, &x, &mut swapped)?;
        own.broadcast(stream, 2, &mut x)?;
        own.all_reduce(stream, Reduction::Sum, &mut stream.empty::<f32>(&[0])?)?;
        assert_eq!(
            stream.download_vec(&all)?,
            [0, 1, 2, 10, 11, 12, 20, 21, 22]
        );
        assert_eq!(stream.download_vec(&one)?, [30 + 3 * rank]);
        assert_eq!(stream.download_vec(&swapped)?, [rank, 10 + rank, 20 + rank]);
        assert_eq!(stream.download_vec(&x)?, [20, 21, 22]);
        Ok(())
    });
}

#[test]
fn a_graph_replays_its_collectives_and_holds_their_tensors() {
    checked(2, |stream, own| {
        let (mut x, mut passing) = (stream.empty::<i32>(&[4])?, stream.empty(&[2, 4])?);
        let graph = stream.capture(|capture| {
            own.all_gather(capture, &x, &mut passing)?;
            own.reduce_scatter(capture, Reduction::Sum, &passing, &mut x)?;
            own.all_reduce(capture, Reduction::Sum, &mut x)
        })?;
        drop(passing);
        for round in 1..4 {
            stream.write(&[round + own.rank() as i32; 4], &mut x)?;
            stream.replay(&graph)?;
            assert_eq!(stream.download_vec(&x)?, [4 * round + 2; 4]);
        }
        Ok(())
    });
}

#[test]
fn wrong_arguments_are_refused_before_any_rank_is_met() {
    let emulator = Emulator::builder().devices(2).build();
    let streams: Vec<_> = cards(&emulator, 2)
        .iter()
        .map(|card| card.stream().unwrap())
        .collect();
    let (stream, ranks) = (&streams[0], Communicator::for_streams(&streams).unwrap());
    let (own, sum) = (&ranks[0], Reduction::Sum);
    let [mut x, mut y] = [(); 2].map(|()| stream.zeros::<bf16>(&[3, 2]).unwrap());
    let (mut foreign, mut bytes) = (
        streams[1].zeros::<f32>(&[2]).unwrap(),
        stream.zeros::<u8>(&[2]).unwrap(),
    );
    emulator.record_calls();
    assert_refused(
        own.all_reduce(stream, Reduction::Product, &mut x),
        "product",
    );
    assert_refused(own.all_reduce(stream, sum, &mut bytes), "signed");
    assert_refused(
        own.all_reduce(stream, sum, &mut x.slice_columns_mut(..1).unwrap()),
        "`x`",
    );
    assert_refused(own.all_reduce(stream, sum, &mut foreign), "`x`");
    assert_refused(own.all_reduce(&streams[1], sum, &mut foreign), "`queue`");
    assert_refused(own.broadcast(stream, 2, &mut x), "`root`");
    assert_refused(
        own.all_gather(stream, &x, &mut y),
        "2 parts of shape [3, 2]",
    );
    assert_refused(
        own.reduce_scatter(stream, sum, &x, &mut y),
        "2 parts of shape [3, 2]",
    );
    assert_refused(own.all_to_all(stream, &x, &mut y), "share equally");
    assert!(
        emulator
            .take_calls()
            .iter()
            .all(|call| !call.starts_with("Hccl"))
    );

    assert_refused(RootInfo::from_bytes(b"short"), "4108 bytes");
    assert_refused(Communicator::for_streams(&[]), "`streams`");
}

#[test]
fn ranks_meet_by_bytes_but_not_across_emulators() {
    let cards = cards(&Emulator::builder().devices(2).build(), 2);
    let bytes = RootInfo::new(&cards[0]).unwrap().as_bytes().to_vec();
    let join = |card: &Device, rank| {
        Communicator::new(&card.stream()?, &RootInfo::from_bytes(&bytes)?, rank, 2)
    };
    assert_refused(
        join(&Device::emulator().unwrap(), 1),
        "one emulator in one process",
    );
    thread::scope(|scope| {
        let other = scope.spawn(|| join(&cards[1], 1).unwrap());
        assert_eq!(
            join(&cards[0], 0).unwrap().ranks(),
            other.join().unwrap().rank() + 1
        );
    });
    assert_refused(join(&cards[0], 0), "used this root info already");
}

#[test]
fn an_engine_lends_its_own_communicator() {
    let emulator = &Emulator::builder().devices(2).check(true).build();
    let hosts = [0, 1].map(|device| Host::new(emulator, device));
    let (hccl, mut raw) = (&emulator.acl().hccl().unwrap(), [ptr::null_mut(); 2]);
    // SAFETY: both arrays have two elements.
    let status = unsafe { hccl.HcclCommInitAll(2, [0, 1].as_mut_ptr(), raw.as_mut_ptr()) };
    assert_eq!(status, 0);
    let rank = |device: i32, raw: usize| {
        let (host, raw) = (Host::new(emulator, device), raw as *mut _);
        let (context, x) = (context(emulator).unwrap(), host.upload(&[device + 1]));
        let prepared = DryRun::new(&context).prepare().unwrap();
        // SAFETY: the download waits for the work, before the communicator is destroyed.
        unsafe {
            let (own, call) = (
                Communicator::from_raw(&context, raw).unwrap(),
                prepared.on(host.stream, Workspace::NONE),
            );
            own.all_reduce(&call, Reduction::Sum, &mut x.view(&[1]))
                .unwrap();
            assert_eq!((own.rank(), host.download(&x)), (device as usize, vec![3]));
            drop(own);
            assert_eq!(hccl.HcclCommDestroy(raw), 0);
        }
    };
    let raw = raw.map(|each| each as usize);
    thread::scope(|scope| {
        scope.spawn(|| rank(0, raw[0]));
        scope.spawn(|| rank(1, raw[1]));
    });
    drop(hosts);
    assert_released(emulator);
}

#[test]
fn the_profiler_counts_a_cards_share() {
    let options = Device::options()
        .choice(DeviceChoice::Emulator)
        .profile(true);
    let sent = on_ranks(&options.open_cards(4).unwrap(), |stream, own| {
        own.all_reduce(
            stream,
            Reduction::Sum,
            &mut stream.zeros::<f32>(&[1000]).unwrap(),
        )
        .unwrap();
        stream.synchronize().unwrap();
        stream.device().take_profile().unwrap().counts.link_bytes
    });
    // A quarter of the tensor goes to each of three peers, and its sum comes back.
    assert_eq!(sent, [6000; 4]);
}
