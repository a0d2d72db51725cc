//! The host's cost of a warm op call in the engine layer, against a function table that does
//! nothing, and beside a launch that is packed by hand. Run `cargo bench --bench host_cost`.

mod calls;
mod heap;
mod idle_acl;

use std::hint::black_box;
use std::process::ExitCode;
use std::ptr::{from_mut, null_mut};
use std::time::Instant;

use ascend_aot_sys::Acl;

use calls::address;

const TARGET_NS: f64 = 200.0;
const CALLS: u32 = 2000;
const BATCHES: usize = 201;

/// LayerNorm's argument block, with no check of anything.
fn launch_by_hand(acl: &Acl) {
    #[repr(C)]
    struct Block(
        [usize; 9],
        [i32; 3],
        [i64; 2],
        f32,
        [i32; 4],
        [i32; 3],
        usize,
    );

    let [rows, columns] = black_box([64, 4096]);
    let pointers = [7, 0, 0, 1, 2, 3, 4, 5, 6].map(|index| address(index).addr());
    let mut block = Block(
        pointers,
        [rows, columns, 2],
        [columns.into(); 2],
        1e-5,
        [1; 4],
        [32, 1, 1],
        0,
    );
    let (arguments, size) = (from_mut(&mut block).cast(), size_of::<Block>());
    // SAFETY: the table does nothing.
    let status = unsafe {
        acl.aclrtLaunchKernelWithHostArgs(
            null_mut(),
            32,
            address(8),
            null_mut(),
            arguments,
            size,
            null_mut(),
            0,
        )
    };
    assert_eq!(status, 0);
}

/// Prints the median over short batches, which a busy machine disturbs least, and judges it.
fn report(name: &str, call: impl Fn()) -> bool {
    let mut times = [0.0; BATCHES];
    let allocations = heap::allocations_in(|| {
        for time in &mut times {
            let start = Instant::now();
            (0..CALLS).for_each(|_| call());
            *time = start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS);
        }
    });
    times.sort_by(f64::total_cmp);
    let median = times[BATCHES / 2];
    println!("{name:<28} {median:>8.1} {allocations:>12}");
    median <= TARGET_NS && allocations == 0
}

fn main() -> ascend_aot::Result<ExitCode> {
    let (ops, acl) = (calls::Ops::prepare()?, idle_acl::table(true));
    println!(
        "{:<28} {:>8} {:>12}",
        "measured on this host", "ns/call", "allocations"
    );
    let mut met = report("hand-packed raw launch", || launch_by_hand(&acl));
    for (name, call) in calls::ALL {
        met &= report(name, || call(&ops).unwrap());
    }
    println!(
        "target of {TARGET_NS} ns and no allocation: {}",
        if met { "met" } else { "MISSED" }
    );
    Ok(if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
