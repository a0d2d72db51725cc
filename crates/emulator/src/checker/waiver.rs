//! The kinds of finding, and those that the user has accepted.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Uninitialised,
    Race,
    EqualStores,
    UnpairedFlag,
}

const KINDS: [(Kind, &str); 4] = [
    (Kind::Uninitialised, "uninitialised"),
    (Kind::Race, "race"),
    (Kind::EqualStores, "equal-stores"),
    (Kind::UnpairedFlag, "unpaired-flag"),
];

/// Findings that the checker passes over: `KIND`, or `KIND@FILE:LINE`.
///
/// The kinds are `uninitialised`, `race`, `equal-stores` and `unpaired-flag`. The file's leading
/// folders may be left out. A race between streams cannot be waived.
///
/// ```
/// let waiver = "equal-stores@rms_norm.py:37".parse()?;
/// let emulator = ascend_aot_emulator::Emulator::builder().check(true).waive(waiver).build();
/// # Ok::<(), ascend_aot_emulator::InvalidWaiver>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    kind: Kind,
    line: Option<String>,
}

/// Text that is no [`Waiver`]. It displays what one looks like.
#[derive(Debug, thiserror::Error)]
#[error("KIND or KIND@FILE:LINE, where KIND is uninitialised, race, equal-stores or unpaired-flag")]
#[non_exhaustive]
pub struct InvalidWaiver;

impl Waiver {
    /// `line` is written `FILE:LINE`.
    pub(super) fn covers(&self, kind: Kind, line: &str) -> bool {
        let names_it = |ours: &String| {
            let folders = line.strip_suffix(ours);
            folders.is_some_and(|folders| folders.is_empty() || folders.ends_with('/'))
        };
        self.kind == kind && self.line.as_ref().is_none_or(names_it)
    }
}

impl FromStr for Waiver {
    type Err = InvalidWaiver;

    fn from_str(text: &str) -> Result<Self, InvalidWaiver> {
        let (name, line) = text
            .split_once('@')
            .map_or((text, None), |(name, line)| (name, Some(line)));
        let is_line = |line: &str| {
            (line.rsplit_once(':'))
                .is_some_and(|(file, number)| !file.is_empty() && number.parse::<u32>().is_ok())
        };
        match KINDS.iter().find(|(_, known)| *known == name) {
            Some(&(kind, _)) if line.is_none_or(is_line) => Ok(Self {
                kind,
                line: line.map(str::to_owned),
            }),
            _ => Err(InvalidWaiver),
        }
    }
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(KINDS[self.kind as usize].1)?;
        self.line.iter().try_for_each(|line| write!(f, "@{line}"))
    }
}
