//! The host's cost of a warm call of each op. Run `cargo bench --bench llm_host_cost`.
//!
//! It includes looking the operands up by name, which a model's own code does not do.

mod warm_calls;

use std::process::ExitCode;
use std::time::Instant;

use ascend_aot::Device;

const TARGET_NS: f64 = 400.0;
const CALLS: u32 = 2000;
const BATCHES: usize = 201;

fn main() -> ascend_aot::Result<ExitCode> {
    let (device, mut met) = (Device::emulator()?, true);
    println!(
        "{:<24} {:>8} {:>10} {:>12}",
        "measured on this host", "launches", "ns/launch", "allocations"
    );
    warm_calls::for_each(|trial, call| {
        let launches = trial.kernels(&device).unwrap().len();
        let mut times = [0.0; BATCHES];
        let allocations = warm_calls::heap::allocations_in(|| {
            for time in &mut times {
                let start = Instant::now();
                (0..CALLS).for_each(|_| call());
                *time = start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS) / launches as f64;
            }
        });
        // The median over short batches is what a busy machine disturbs least.
        times.sort_by(f64::total_cmp);
        let median = times[BATCHES / 2];
        println!(
            "{:<24} {launches:>8} {median:>10.1} {allocations:>12}",
            trial.op().name
        );
        met &= median <= TARGET_NS && allocations == 0;
    })?;
    println!(
        "target of {TARGET_NS} ns and no allocation: {}",
        if met { "met" } else { "MISSED" }
    );
    Ok(ExitCode::from(u8::from(!met)))
}
