//! What `ascend-aot verify` calls: dumped launches, run again in Triton's interpreter.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fmt, thread};

use ascend_aot_bundle::dump::Record;
use ascend_aot_bundle::{Argument, Constant, Scalar};
use serde::Deserialize;
use serde_json::json;

use crate::cache::{Cache, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::front_end::package::Program;
use crate::live;
use crate::manifest::{Entry, Manifest};
use crate::toolchain::Toolchain;
use crate::workers::{Event, Workers};

/// Starting Python costs about as much as this many small launches.
const LAUNCHES_PER_JOB: usize = 48;

/// What came of one dumped launch.
#[derive(Debug)]
pub struct Verified {
    /// Its file.
    pub file: PathBuf,
    /// Its variant, or nothing if the file cannot be read.
    pub variant: String,
    /// How it compares.
    pub verdict: Verdict,
}

/// How a launch compares with the interpreter.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It agrees, but for this many elements that the kernel leaves open.
    Agrees(u64),
    /// It differs, in this place.
    Differs(String),
    /// It could not be compared, for this reason.
    Unknown(String),
}

/// Some launches of the kernels of one Python file, for one process.
struct Job<'a> {
    manifest: &'a Manifest,
    source: &'a str,
    /// Each launch's place among the results, and its file.
    launches: Vec<(usize, PathBuf)>,
}

impl fmt::Display for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.source)
    }
}

/// Compares each launch in the folder `dump` with what its kernel in `manifests` means.
///
/// # Errors
///
/// If a manifest is wrong, the folder holds no launch, or the toolchain is not installed.
pub fn verify(
    manifests: &[PathBuf],
    dump: &Path,
    jobs: Option<NonZeroUsize>,
    on_event: &(dyn Fn(Event<'_>) + Sync),
) -> Result<Vec<Verified>> {
    let manifests = manifests.iter().map(|path| Manifest::read(path));
    let manifests = manifests.collect::<Result<Vec<_>>>()?;
    let mut results = Vec::new();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in launch_files(dump)? {
        let record = File::open(&file).and_then(Record::read);
        let found = (record.as_ref().map_err(ToString::to_string))
            .and_then(|record| find(&manifests, record));
        if let Ok(key) = found {
            let absolute = fs::canonicalize(&file).map_err(Error::io("find", &file))?;
            (groups.entry(key).or_default()).push((results.len(), absolute));
        }
        results.push(Verified {
            file,
            variant: record.map(|record| record.variant).unwrap_or_default(),
            verdict: Verdict::Unknown(found.err().unwrap_or_default()),
        });
    }

    let mut work = Vec::new();
    for (&(manifest, source), launches) in &groups {
        work.extend(launches.chunks(LAUNCHES_PER_JOB).map(|launches| Job {
            manifest: &manifests[manifest],
            source,
            launches: launches.to_vec(),
        }));
    }
    let toolchain = Toolchain::locate()?;
    if !work.is_empty() && !toolchain.is_installed() {
        return Err(Toolchain::missing("`verify` runs Triton's interpreter"));
    }
    let workers = Workers {
        jobs: (jobs.or(thread::available_parallelism().ok())).unwrap_or(NonZeroUsize::MIN),
        cache: Cache::open(None),
        on_event,
    };
    let verdicts = workers.map("interpreting", &work, |job| job.run(&toolchain))?;
    for (job, verdicts) in work.iter().zip(verdicts) {
        for (&(place, _), verdict) in job.launches.iter().zip(verdicts) {
            results[place].verdict = verdict;
        }
    }
    Ok(results)
}

impl Job<'_> {
    fn run(&self, toolchain: &Toolchain) -> Result<Outcome<Vec<Verdict>>> {
        let files: Vec<_> = (self.launches.iter())
            .map(|(_, file)| file.to_string_lossy())
            .collect();
        let request = json!({ "source": self.source, "launches": files }).to_string();
        let root = self.manifest.root();
        let root = fs::canonicalize(root).map_err(Error::io("find", root))?;
        let (outcome, finished) = Program::Interpret.run(&request, &root, toolchain)?;
        let value = serde_json::from_slice(&outcome).unwrap_or_else(|_| {
            let crash = || format!("Python crashed on {self} {}", finished.report());
            files.iter().map(|_| Verdict::Unknown(crash())).collect()
        });
        Ok(Outcome {
            value,
            cached: false,
        })
    }
}

fn launch_files(dump: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dump).map_err(Error::io("read the dump", dump))? {
        let path = entry.map_err(Error::io("read the dump", dump))?.path();
        if path.extension().is_some_and(|end| end == "safetensors") && path.is_file() {
            files.push(path);
        }
    }
    if files.is_empty() {
        let message = format!(
            "{0} holds no launch; run the program with ASCEND_AOT_DUMP={0} first",
            dump.display()
        );
        return Err(Error::new(ErrorKind::Setting, message));
    }
    files.sort();
    Ok(files)
}

/// The manifest and the Python file that have the launch's variant, or why it cannot be compared.
fn find<'a>(
    manifests: &'a [Manifest],
    record: &Record,
) -> std::result::Result<(usize, &'a str), String> {
    if let Some(why) = &record.missing {
        return Err(format!("its tensors were not saved, since {why}"));
    }
    let entries = manifests.iter().enumerate().flat_map(|(index, manifest)| {
        let entries = manifest.entries.iter();
        entries.map(move |entry| (index, entry))
    });
    let mut named = entries
        .filter(|(_, entry)| entry.function == record.function)
        .peekable();
    if named.peek().is_none() {
        return Err(format!(
            "the manifest has no kernel `{}`; give the manifest that it was compiled from, or \
             leave it out with ASCEND_AOT_DUMP_ONLY",
            record.function
        ));
    }
    let found = named.find(|(_, entry)| lists(entry, record));
    found
        .map(|(index, entry)| (index, entry.source.as_str()))
        .ok_or_else(|| {
            "the manifest has no such variant, or gives it other types; if the manifest has \
             changed, compile and dump again"
                .to_owned()
        })
}

/// Defaults and `autotune` give a variant more constants than its entry has, and one that
/// `ascend-aot python` compiled has no type variables.
fn lists(entry: &Entry, record: &Record) -> bool {
    entry.choices.iter().any(|choice| {
        let has_argument = |argument: &Argument| {
            let scalar = if argument.is_flag {
                Scalar::I1
            } else {
                argument.scalar
            };
            entry.signature.get(&argument.name).is_some_and(|spelling| {
                spelling.starts_with('*') == argument.is_pointer()
                    && choice.type_of(spelling) == Some(scalar)
            })
        };
        let has_constant = |(name, value): (&String, &Constant)| {
            let text = value.to_string();
            let dumped = record.constants.get(name).map(ToString::to_string);
            let is_type = |scalar| dumped == Some(live::dtype_name(scalar));
            *dumped.as_deref().unwrap_or(Constant::ANY) == text
                || choice.types.get(&text).copied().is_some_and(is_type)
        };
        (record.types.is_empty() || choice.types == record.types)
            && record.arguments.iter().all(has_argument)
            && choice.constants.iter().all(has_constant)
    })
}
