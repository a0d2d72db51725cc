//! Results go to stdout. Notes and progress go to stderr.
//!
//! `println!` panics when the reader has gone away, as `head` does, so nothing here uses it.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};

/// Prints a result. A closed pipe is no failure: the work and its exit status stand.
pub fn result(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{}", printable(text)) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}

/// Prints a line such as `note: ...`. If that fails, there is nowhere left to say so.
pub fn remark(label: &str, text: impl Display) {
    let _ = io::stderr().write_all(format!("{label}: {}\n", printable(text)).as_bytes());
}

/// Messages quote bundles, manifests and compilers, whose text must not drive the terminal.
fn printable(text: impl Display) -> String {
    let text = text.to_string();
    let lines: Vec<_> = text
        .split('\n')
        .map(|line| one_line(line.replace(['\t', '\r'], " ")))
        .collect();
    lines.join("\n")
}

/// Escapes what would end the line, drive the terminal or change the direction of the text.
pub fn one_line(text: impl Display) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut line = String::new();
    for c in text.to_string().chars() {
        if is_hidden(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// Prints a note, if there is one.
pub fn note(text: Option<impl Display>) {
    if let Some(text) = text {
        remark("note", text);
    }
}

pub fn error(error: &anyhow::Error) {
    remark("error", describe(error));
}

/// An error and its causes, without those that an earlier message already quotes.
pub fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |message, cause| {
        if message.contains(&cause) {
            message
        } else {
            format!("{message}: {cause}")
        }
    })
}

/// Counts finished steps: on one line of a terminal, or a line each in a log.
pub struct Progress {
    on_terminal: bool,
}

impl Progress {
    const CLEAR_LINE: &str = "\r\x1b[K";
    const NO_WRAP: &str = "\x1b[?7l";
    const WRAP: &str = "\x1b[?7h";

    pub fn new() -> Self {
        Self {
            on_terminal: io::stderr().is_terminal(),
        }
    }

    pub fn step(&self, done: usize, total: usize, what: impl Display) {
        let line = format!("[{done}/{total}] {}", printable(what));
        let line = if self.on_terminal {
            [Self::CLEAR_LINE, Self::NO_WRAP, &line, Self::WRAP].concat()
        } else {
            line + "\n"
        };
        let _ = io::stderr().write_all(line.as_bytes());
    }

    /// Makes room for other text.
    pub fn clear(&self) {
        if self.on_terminal {
            let _ = io::stderr().write_all(Self::CLEAR_LINE.as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
