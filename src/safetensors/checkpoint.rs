//! The tensors of one file, or of a model's shards, by name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use safetensors::tensor::TensorInfo;

use super::header;
use super::source::{Source, excerpt};
use super::stored::StoredTensor;
use crate::{Error, Result};

const SINGLE_FILE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// Room for over 500,000 tensors.
const MAX_INDEX_BYTES: u64 = 64 << 20;

/// Named tensors in files whose headers have been read and checked, and whose data has not.
pub struct Checkpoint {
    path: PathBuf,
    tensors: BTreeMap<String, Entry>,
}

struct Entry {
    source: Arc<Source>,
    data_offset: u64,
    info: TensorInfo,
}

impl Checkpoint {
    /// Opens a `.safetensors` file, or a folder as `transformers` saves it: with
    /// `model.safetensors`, or with `model.safetensors.index.json` and the shards that it lists.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if a file is missing, cut off, damaged or of another format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut checkpoint = Self {
            path: path.to_owned(),
            tensors: BTreeMap::new(),
        };
        if !path.is_dir() {
            checkpoint.add(path, |_| true)?;
        } else if path.join(SINGLE_FILE).exists() {
            checkpoint.add(&path.join(SINGLE_FILE), |_| true)?;
        } else if path.join(INDEX).exists() {
            for (shard, names) in read_index(&path.join(INDEX))? {
                checkpoint.add(&path.join(shard), |name| names.contains(name))?;
            }
        } else {
            let problem = format_args!("the folder has neither {SINGLE_FILE} nor {INDEX}");
            return Err(Error::file(path, problem));
        }
        Ok(checkpoint)
    }

    fn add(&mut self, file: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let source = Arc::new(Source::open(file)?);
        let (metadata, data_offset) = header::read(&source)?;
        for (name, info) in metadata.tensors() {
            if is_wanted(&name) {
                let entry = Entry {
                    source: Arc::clone(&source),
                    data_offset,
                    info: info.clone(),
                };
                self.tensors.insert(name, entry);
            }
        }
        Ok(())
    }

    /// The tensors' names, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// Whether there is a tensor of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// The tensor of this name. None of its data is read yet.
    ///
    /// # Errors
    ///
    /// [`Error::File`] with the nearest names if there is none, or if its type or shape is one
    /// that no tensor can have.
    pub fn tensor(&self, name: &str) -> Result<StoredTensor> {
        let Some(entry) = self.tensors.get(name) else {
            return Err(self.unknown(name));
        };
        StoredTensor::new(
            Arc::clone(&entry.source),
            format!("the tensor {:?}", excerpt(name)),
            entry.data_offset + entry.info.data_offsets.0 as u64,
            entry.info.dtype,
            &entry.info.shape,
        )
    }

    fn unknown(&self, name: &str) -> Error {
        const SHOWN: usize = 3;
        let wanted = excerpt(name).to_lowercase();
        let mut names: Vec<_> = self.names().map(excerpt).collect();
        names.sort_by_cached_key(|known| strsim::levenshtein(&known.to_lowercase(), &wanted));
        let nearest: Vec<_> = names.iter().take(SHOWN).map(|n| format!("{n:?}")).collect();
        let hint = match nearest.as_slice() {
            [] => "It holds no tensors".to_owned(),
            _ => format!("The nearest names: {}", nearest.join(", ")),
        };
        let problem = format_args!("no tensor is named {name:?}. {hint}");
        Error::file(&self.path, problem)
    }
}

/// The names of the tensors in each shard.
fn read_index(path: &Path) -> Result<BTreeMap<String, BTreeSet<String>>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    let source = Source::open(path)?;
    if source.len > MAX_INDEX_BYTES {
        let problem = format_args!("the index is over the limit of {MAX_INDEX_BYTES} bytes");
        return Err(source.error(problem));
    }
    let text = source.read(0, source.len)?;
    let json = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let index: Index = serde_json::from_slice(json).map_err(|error| {
        let cause = excerpt(&error.to_string());
        source.error(format_args!("the index is damaged: {cause}"))
    })?;
    let mut shards = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, shard) in index.weight_map {
        if shard.contains('/') {
            let shard = excerpt(&shard);
            let problem = format_args!("the shard {shard:?} is not a file in the index's folder");
            return Err(source.error(problem));
        }
        shards.entry(shard).or_default().insert(name);
    }
    Ok(shards)
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, path) = (self.tensors.len(), self.path.display());
        write!(f, "Checkpoint({count} tensors in {path})")
    }
}
