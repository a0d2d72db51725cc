//! What the command does when it is signalled.

use std::sync::mpsc::{self, Sender};
use std::{io, mem, ptr, thread};

use ascend_aot_build::interrupt;
use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Makes Ctrl-C and its like end the compilers and remove temporary files before the process ends.
/// Where no thread can start, they keep their usual effect.
pub fn install() {
    // Past `ulimit -f`, a write then fails and is cleaned up, instead of ending the process.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };

    let (ready, is_ready) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn(move || wait_for_signal(ready));
    let _ = is_ready.recv();
}

/// Drops `ready` once the handlers are in place.
fn wait_for_signal(ready: Sender<()>) -> io::Result<()> {
    let endings = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
    let mut signals = Signals::new(endings.into_iter().filter(|&each| !is_ignored(each)))?;
    interrupt::will_clean_up();
    drop(ready);
    signals.forever().try_for_each(|signal| {
        interrupt::clean_up(|group| {
            // SAFETY: this reads no memory. The group is that of a child of this process.
            unsafe { libc::killpg(group.cast_signed(), libc::SIGKILL) };
        });
        // The shell must see that the signal ended us, or a script's loop would go on.
        emulate_default_handler(signal)
    })
}

/// As under `nohup`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
