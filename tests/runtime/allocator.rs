//! The cache, and when a block may come back to it.

use ascend_aot_emulator::Emulator;

use crate::common::{count_to, emulated, on};

const MIB: usize = 1 << 20;

#[test]
fn a_warm_allocation_does_not_reach_the_runtime() {
    emulated(|emulator, stream| {
        let address = stream.empty::<u8>(&[1000]).unwrap().as_ptr();
        emulator.record_calls();
        assert_eq!(stream.empty::<f32>(&[255]).unwrap().as_ptr(), address);
        assert!(!emulator.take_calls().contains(&"aclrtMalloc"));

        assert_eq!(stream.device().memory_usage().cached, 1024);
        stream.device().trim().unwrap();
        assert_eq!(emulator.usage().allocations, 0);
    });
}

#[test]
fn a_block_is_not_reused_until_its_work_has_finished() {
    emulated(|_, stream| {
        let busy = stream.zeros::<u8>(&[512]).unwrap().as_ptr();
        let other = stream.empty::<u8>(&[512]).unwrap();
        assert_ne!(other.as_ptr(), busy);
        assert_eq!(stream.device().memory_usage().in_use, 1024);
        stream.synchronize().unwrap();
        assert_eq!(stream.empty::<u8>(&[512]).unwrap().as_ptr(), busy);
    });
}

#[test]
fn running_out_frees_the_cache_and_the_backlog_before_it_fails() {
    on(
        Emulator::builder().memory_bytes(8 << 20).build(),
        |_, stream| {
            drop(stream.empty::<u8>(&[6 * MIB]).unwrap());
            drop(stream.zeros::<u8>(&[5 * MIB]).unwrap());
            let kept = stream.zeros::<u8>(&[4 * MIB]).unwrap();

            let error = stream.empty::<u8>(&[5 * MIB]).unwrap_err();
            let acl = error.acl().unwrap();
            assert!(acl.is_out_of_memory() && acl.message().is_some());
            assert_eq!((acl.call(), acl.code()), ("aclrtMalloc", 207_001));
            assert_eq!(acl.code_name(), Some("ACL_ERROR_RT_MEMORY_ALLOCATION"));
            assert!(
                stream
                    .download_vec(&kept)
                    .unwrap()
                    .iter()
                    .all(|&byte| byte == 0)
            );
        },
    );
}

#[test]
fn large_tensors_are_released_without_a_sync_and_old_ones_cause_none() {
    emulated(|emulator, stream| {
        let mut weights = stream.empty::<i32>(&[256 * MIB]).unwrap();
        count_to(stream, &mut weights, 1).unwrap();
        stream.synchronize().unwrap();
        emulator.record_calls();
        (0..10).for_each(|_| count_to(stream, &mut weights, 1).unwrap());
        assert!(!emulator.take_calls().contains(&"aclrtSynchronizeStream"));

        for _ in 0..100 {
            count_to(stream, &mut stream.empty(&[16 * MIB]).unwrap(), 1).unwrap();
        }
        let peak = emulator.usage().peak_device_bytes as usize;
        assert!(peak < (1024 + 256 + 2 * 64) * MIB, "{peak}");
    });
}

#[test]
fn the_checker_sees_exact_allocations() {
    on(
        Emulator::builder().check(true).build(),
        |emulator, stream| {
            let x = stream.empty::<u8>(&[100]).unwrap();
            assert_eq!(stream.device().memory_usage().in_use, 100);
            drop(x);
            assert_eq!(emulator.usage().allocations, 0);
        },
    );
}
