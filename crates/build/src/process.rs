//! Running the compilers.

use std::path::{self, Path};
use std::process::{Command, ExitStatus, Stdio};

use crate::error::{Error, Result};
use crate::{files, interrupt};

/// A crashing compiler prints its whole input; the cause is in the first lines.
const LOG_LINES_SHOWN: usize = 40;
const LOG_COLUMNS_SHOWN: usize = 400;

/// A program that has ended.
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    /// Its standard output, then its standard error.
    pub(crate) log: String,
}

impl Finished {
    /// The exit status and the start of the log, for an error message.
    pub(crate) fn report(&self) -> String {
        let lines = self.log.lines().filter(|line| !line.trim().is_empty());
        lines
            .take(LOG_LINES_SHOWN)
            .fold(format!("({})", self.status), |report, line| {
                report + "\n  " + &line[..line.floor_char_boundary(LOG_COLUMNS_SHOWN)]
            })
    }
}

pub(crate) fn run(command: &mut Command) -> Result<Finished> {
    // A compiler that is killed cannot remove its own temporary files.
    let temporary = files::scratch_folder()?;
    // The compilers run in folders of their own, where a relative `TMPDIR` would name nothing.
    if let Ok(folder) = path::absolute(temporary.path()) {
        command.env("TMPDIR", folder);
    }
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = interrupt::output(command);
    let output = output.map_err(Error::io("run", Path::new(command.get_program())))?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(Finished {
        status: output.status,
        log,
    })
}
