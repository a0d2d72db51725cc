//! `ASCEND_AOT_DUMP`: saving launches for `ascend-aot verify`.

mod card;
#[cfg(feature = "emulator")]
mod emulated;
mod settings;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use ascend_aot_bundle::dump::{Buffer, Record};
use ascend_aot_bundle::{ImageKind, Source, Variant};

use crate::error::Result;
use settings::Settings;

#[cfg(feature = "emulator")]
pub(crate) use settings::is_on;

/// How much of a tensor is on the host at a time.
const CHUNK: u64 = 4 << 20;

/// Copies from a device address.
type Reader<'a> = &'a dyn Fn(u64, &mut [u8]) -> io::Result<()>;

/// A loaded variant whose launches are to be saved.
#[derive(Debug)]
pub(crate) struct Subject {
    settings: &'static Settings,
    /// All that its launches have in common.
    record: Record,
}

/// Calls `load`, which loads `variant`. The emulator then saves its launches by itself. Those on
/// a card are saved by whoever launches, through the subject that this returns.
pub(crate) fn watch<T>(
    variant: &Variant,
    sources: &[Source],
    device: ImageKind,
    load: impl FnOnce() -> T,
) -> Result<(T, Option<Arc<Subject>>)> {
    let Some(settings) = Settings::get()? else {
        return Ok((load(), None));
    };
    let record = Record {
        function: variant.function.clone(),
        variant: variant.to_string(),
        types: variant.types.clone(),
        constants: variant.constants.clone(),
        sources: sources.iter().map(|file| file.sha256.clone()).collect(),
        // `ascend-aot python` compiles from no manifest, and does not follow imports.
        knows_imports: sources
            .first()
            .is_some_and(|first| first.path.ends_with(".toml")),
        arguments: variant.arguments.clone(),
        values: Vec::new(),
        grid: [0; 3],
        buffers: Vec::new(),
        missing: None,
    };
    let subject = Arc::new(Subject { settings, record });
    match device {
        #[cfg(feature = "emulator")]
        ImageKind::Emulator => Ok((ascend_aot_emulator::witnessed(subject, load), None)),
        _ => Ok((load(), Some(subject))),
    }
}

impl Subject {
    /// Counts a launch, and starts its file if it is wanted.
    fn begin(&self, values: Vec<u64>, grid: [u32; 3]) -> io::Result<Option<Entry>> {
        let created = self.settings.next_file(&self.record.function)?;
        Ok(created.map(|(file, path)| Entry {
            file,
            path,
            record: Record {
                values,
                grid,
                ..self.record.clone()
            },
        }))
    }
}

/// The file of one launch.
struct Entry {
    file: File,
    path: PathBuf,
    record: Record,
}

impl Entry {
    /// Adds an allocation, unless another argument has brought it already.
    fn include(&mut self, buffer: Buffer) {
        let mut known = self.record.buffers.iter_mut();
        match known.find(|other| other.address == buffer.address) {
            Some(other) => other.written |= buffer.written,
            None => self.record.buffers.push(buffer),
        }
    }

    /// Adds the allocation that the argument at `position` points into.
    fn include_argument(&mut self, position: usize, address: u64, bytes: u64) {
        let argument = &self.record.arguments[position];
        self.include(Buffer {
            name: argument.name.clone(),
            scalar: argument.scalar,
            address,
            bytes,
            written: argument.is_written(),
        });
    }

    fn save_before(&mut self, read: Reader<'_>) -> io::Result<()> {
        let header = self.record.header();
        let saved = header.and_then(|header| self.file.write_all(&header));
        (saved.and_then(|()| self.copy(read, |_| true))).map_err(|cause| self.failed(&cause))
    }

    fn save_after(&mut self, read: Reader<'_>) -> io::Result<()> {
        (self.copy(read, |buffer| buffer.written)).map_err(|cause| self.failed(&cause))
    }

    /// Leaves a file that only names the launch, and says why.
    fn give_up(&mut self, why: String) -> io::Result<()> {
        self.record.buffers.clear();
        self.record.missing = Some(why);
        let mut rewrite = || {
            self.file.set_len(0)?;
            self.file.rewind()?;
            self.file.write_all(&self.record.header()?)
        };
        rewrite().map_err(|cause| self.failed(&cause))
    }

    fn copy(&mut self, read: Reader<'_>, is_wanted: fn(&&Buffer) -> bool) -> io::Result<()> {
        let mut chunk = Vec::new();
        for buffer in self.record.buffers.iter().filter(is_wanted) {
            for start in (0..buffer.bytes).step_by(CHUNK as usize) {
                chunk.resize(CHUNK.min(buffer.bytes - start) as usize, 0);
                read(buffer.address + start, &mut chunk)?;
                self.file.write_all(&chunk)?;
            }
        }
        Ok(())
    }

    fn failed(&self, cause: &io::Error) -> io::Error {
        settings::cannot_write(&self.path, cause)
    }
}
