//! Flags between pipes and between cores, and locks between blocks.

use std::time::Duration;

use ascend_aot_emulator::machine::{Awaited, Core, FaultKind, Flag, Pipe, Program};
use rayon::prelude::*;

use crate::builder::{Function, mixed};
use crate::device::Device;

#[test]
fn a_wait_without_a_set_is_a_deadlock() {
    let mut f = Function::default();
    f.flag("set", "MTE2", "V", 1);
    f.flag("wait", "MTE2", "V", 1);
    f.line = 9;
    f.flag("wait", "MTE2", "V", 1);
    let fault = Device::new().fault(&f.on_vector_core());
    let flag = Flag {
        from: Pipe::Mte2,
        to: Pipe::V,
        id: 1,
    };
    assert_eq!(
        (fault.kind, fault.location.unwrap().line),
        (FaultKind::Deadlock(Awaited::Flag(flag)), 9)
    );
}

#[test]
fn a_flag_does_not_outlive_its_launch() {
    let program = |action| {
        let mut f = Function::default();
        f.flag(action, "MTE2", "V", 1);
        f.on_vector_core()
    };
    let fault = Device::new().run(&program("set")).fault(&program("wait"));
    assert!(matches!(fault.kind, FaultKind::Deadlock(Awaited::Flag(_))));
}

#[test]
fn a_core_knows_how_many_blocks_and_vector_cores_there_are() {
    let (mut cube, mut vector) = (Function::default(), Function::default());
    let [_, out] = [cube.pointer("i64"), vector.pointer("i64")];
    for (index, name) in [(0, "get_block_num"), (1, "get_sub_block_num")] {
        let count = vector.value(&format!("hivm.hir.{name}"), &[], "", "i64");
        let index = vector.int(index);
        vector.store(&count, &out, &index);
    }
    let device = Device::new().blocks(5).with_fresh(16);
    assert_eq!(device.run(&mixed(cube, vector)).read::<i64>(0), [5, 2]);
}

/// Three times, each vector core adds 1 to its own word of X, and the cube then adds both to Y.
pub fn ping_pong(cube_rounds: i64) -> String {
    let (mut cube, mut vector) = (Function::default(), Function::default());
    let (x, y) = (cube.pointer("i64"), cube.pointer("i64"));
    cube.repeat(cube_rounds, &[], |f, _| {
        f.core_flag("wait", 0);
        let (zero, one) = (f.int(0), f.int(1));
        let [first, second, total] =
            [(&x, &zero), (&x, &one), (&y, &zero)].map(|(view, at)| f.load(view, at, "i64"));
        let both = f.binary("arith.addi", &first, &second);
        let total = f.binary("arith.addi", &total, &both);
        f.store(&total, &y, &zero);
        f.core_flag("set", 1);
        vec![]
    });
    let (x, _) = (vector.pointer("i64"), vector.pointer("i64"));
    vector.repeat(3, &[], |f, _| {
        let (own, one) = (
            f.value("hivm.hir.get_sub_block_idx", &[], "", "i64"),
            f.int(1),
        );
        let count = f.load(&x, &own, "i64");
        let count = f.binary("arith.addi", &count, &one);
        f.store(&count, &x, &own);
        f.core_flag("set", 0);
        f.core_flag("wait", 1);
        vec![]
    });
    mixed(cube, vector)
}

fn counters() -> Device {
    Device::new().with(&[0_i64, 100]).with(&[0_i64])
}

#[test]
fn the_cores_of_a_mixed_block_take_turns() {
    assert_eq!(
        counters().run(&ping_pong(3)).read::<i64>(1),
        [102 + 104 + 106]
    );
}

#[test]
fn a_signal_that_never_comes_is_a_deadlock() {
    for (rounds, core, id) in [(4, Core::Cube, 0), (2, Core::Vector0, 1)] {
        let fault = counters().fault(&ping_pong(rounds));
        assert_eq!(fault.kind, FaultKind::Deadlock(Awaited::CoreFlag(id)));
        assert_eq!(fault.place, Some((0, core)));
    }
}

#[test]
fn the_cube_needs_a_signal_from_each_vector_core() {
    for sender in [0, 1] {
        let (mut cube, mut vector) = (Function::default(), Function::default());
        cube.core_flag("wait", 2);
        let own = vector.value("hivm.hir.get_sub_block_idx", &[], "", "i64");
        let sender = vector.int(sender);
        let sends = vector.value("arith.cmpi", &[&own, &sender], "predicate = 0 : i64", "i1");
        let send = vector.region(&[], "scf.yield", |f, _| {
            f.core_flag("set", 2);
            vec![]
        });
        vector.operation("scf.if", &[&sends], &format!("({send}, {{}})"), &[]);
        let fault = Device::new().fault(&mixed(cube, vector));
        assert_eq!(fault.kind, FaultKind::Deadlock(Awaited::CoreFlag(2)));
    }
}

#[test]
fn signals_queue_up() {
    let (mut cube, mut vector) = (Function::default(), Function::default());
    for _ in 0..4 {
        cube.core_flag("set", 3);
        vector.core_flag("wait", 3);
    }
    let ([_, out], [own, one]) = (
        [cube.pointer("i64"), vector.pointer("i64")],
        [
            vector.value("hivm.hir.get_sub_block_idx", &[], "", "i64"),
            vector.int(1),
        ],
    );
    vector.store(&one, &out, &own);
    assert_eq!(
        Device::new()
            .with_fresh(16)
            .run(&mixed(cube, vector))
            .read::<i64>(0),
        [1, 1]
    );
}

/// Under the lock X, each block slowly folds its index into Y. Then it calls `release`.
pub fn locked_fold(release: &[&str]) -> String {
    let mut f = Function::default();
    let (lock, y) = (f.pointer("i64"), f.pointer("i64"));
    let (zero, three, block) = (f.int(0), f.int(3), f.block_index());
    f.call("sync_block_lock", &[&lock], &[]);
    let folded = f.load(&y, &zero, "i64");
    f.repeat(1500, &[], |_, _| vec![]);
    let folded = f.binary("arith.muli", &folded, &three);
    let folded = f.binary("arith.addi", &folded, &block);
    f.store(&folded, &y, &zero);
    release
        .iter()
        .for_each(|symbol| f.call(symbol, &[&lock], &[]));
    f.on_vector_core()
}

#[test]
fn blocks_take_a_lock_in_order() {
    let device = Device::new().blocks(30).with(&[0_i64]).with(&[0_i64]);
    let device = device.run(&locked_fold(&["sync_block_unlock", "free_lock_var"]));
    assert_eq!(
        device.read::<i64>(1),
        [(0..30).fold(0, |folded, block| folded * 3 + block)]
    );
    assert_eq!(device.read::<i64>(0), [30]);
}

#[test]
fn a_lock_that_is_not_released_or_not_cleared_is_a_deadlock() {
    let deadlock = |initial: i64, release| {
        Device::new()
            .blocks(8)
            .with(&[initial])
            .with(&[0_i64])
            .fault(&locked_fold(release))
            .kind
    };
    assert_eq!(
        deadlock(0, &[]),
        FaultKind::Deadlock(Awaited::Lock { turn: 1, value: 0 })
    );
    let stale = deadlock(8, &["sync_block_unlock"]);
    assert_eq!(
        stale,
        FaultKind::Deadlock(Awaited::Lock { turn: 0, value: 8 })
    );
}

#[test]
fn a_launch_neither_needs_nor_runs_the_jobs_of_the_callers_pool() {
    let mut f = Function::default();
    f.repeat(5000, &[], |_, _| vec![]);
    let program = Program::load(&f.on_vector_core()).unwrap();
    // The lock stands for a stream that all of the pool's threads share.
    let device = parking_lot::Mutex::new(Device::new().blocks(8));
    (0..64).into_par_iter().with_max_len(1).for_each(|_| {
        let device = device
            .try_lock_for(Duration::from_secs(60))
            .expect("no deadlock");
        device.launch(&program, None).unwrap();
    });
}
