//! Spreads a launch over the host's threads.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Equip;
use super::worker::{Job, TURN, work};

/// Not rayon's global pool: all of its threads may be the user's, waiting for this very launch.
/// `None` if the host refuses to start threads.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new()
        .thread_name(|index| format!("ascend-emulator-{index}"))
        .build()
        .ok()
});

pub(super) fn work_in_parallel(job: &Job<'_>, equip: Equip<'_>) {
    let Some(pool) = &*HELPERS else {
        return work_alone(job, equip);
    };
    if rayon::current_thread_index().is_none() {
        return work_with(pool, job, equip);
    }
    // A thread of the user's pool that waits for a scope runs the user's other jobs meanwhile, and
    // one of those may wait for this launch.
    std::thread::scope(|scope| {
        if std::thread::Builder::new()
            .spawn_scoped(scope, || work_with(pool, job, equip))
            .is_err()
        {
            work_alone(job, equip);
        }
    });
}

pub(super) fn work_alone(job: &Job<'_>, equip: Equip<'_>) {
    equip(&mut |observer| work(job, observer, &mut |_| {}));
}

/// The calling thread starts alone, since waking others takes longer than a small launch does.
fn work_with(pool: &ThreadPool, job: &Job<'_>, equip: Equip<'_>) {
    pool.in_place_scope(|scope| {
        let mut steps = 0;
        let mut on_progress = |progress| {
            let before = steps;
            steps += progress;
            if before < TURN && steps >= TURN {
                let helpers =
                    (pool.current_num_threads() - 1).min(job.schedule.unclaimed() as usize);
                (0..helpers).for_each(|_| scope.spawn(|_| work_alone(job, equip)));
            }
        };
        equip(&mut |observer| work(job, observer, &mut on_progress));
    });
}
