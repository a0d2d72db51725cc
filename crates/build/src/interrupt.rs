//! What a signal would leave behind: temporary files and running compilers.
//!
//! A signal ends the process without dropping anything, so both are listed here while they exist.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io, mem, thread};

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers {
    handled: false,
    paths: BTreeSet::new(),
    process_groups: BTreeSet::new(),
});

struct Leftovers {
    handled: bool,
    paths: BTreeSet<PathBuf>,
    process_groups: BTreeSet<u32>,
}

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Promises a call of [`clean_up`] on a signal. Each compiler then runs in a process group of its
/// own, which can be ended with all that it has started, and which the terminal does not signal.
pub fn will_clean_up() {
    leftovers().handled = true;
}

/// Ends the compilers and removes the temporary files. The process must end next: a thread that
/// wants another of either waits for ever.
pub fn clean_up(kill_group: impl Fn(u32)) {
    let leftovers = leftovers();
    leftovers
        .process_groups
        .iter()
        .copied()
        .for_each(kill_group);
    for path in &leftovers.paths {
        // A process that was just killed, or another thread, can still add a file to a folder.
        for _ in 0..20 {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
            if !path.exists() {
                break;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
    mem::forget(leftovers);
}

/// Runs `step`, which makes and drops no [`Listing`], wholly before a clean-up or not at all.
pub(crate) fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _held = leftovers();
    step()
}

/// Keeps a path listed.
pub(crate) struct Listing(PathBuf);

impl Drop for Listing {
    fn drop(&mut self) {
        leftovers().paths.remove(&self.0);
    }
}

/// A temporary file or folder, which is listed until it has removed itself.
pub(crate) struct Temporary<T>(pub(crate) T, pub(crate) Listing);

impl<T: AsRef<Path>> Temporary<T> {
    pub(crate) fn new(make: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        let mut leftovers = leftovers();
        let made = make()?;
        let path = made.as_ref().to_owned();
        leftovers.paths.insert(path.clone());
        Ok(Self(made, Listing(path)))
    }
}

impl<T> Deref for Temporary<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Runs `command` to its end.
pub(crate) fn output(command: &mut Command) -> io::Result<Output> {
    let child = {
        let mut leftovers = leftovers();
        if leftovers.handled {
            command.process_group(0);
        }
        let child = command.spawn()?;
        leftovers.process_groups.insert(child.id());
        child
    };
    let group = child.id();
    let output = child.wait_with_output();
    leftovers().process_groups.remove(&group);
    output
}
