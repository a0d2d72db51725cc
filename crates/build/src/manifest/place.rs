//! Where in a manifest something stands.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, ErrorKind};

/// Turns the parser's byte offsets into lines.
pub(super) struct Place<'a> {
    path: &'a Path,
    line_ends: Vec<usize>,
}

impl<'a> Place<'a> {
    pub(super) fn new(path: &'a Path, text: &str) -> Self {
        Self {
            path,
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
        }
    }

    pub(super) fn line(&self, span: Range<usize>) -> u32 {
        self.line_ends.partition_point(|&end| end < span.start) as u32 + 1
    }

    pub(super) fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        Error::at(ErrorKind::Manifest, self.path, self.line(span), message)
    }
}
