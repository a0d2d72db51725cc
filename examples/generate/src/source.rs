//! A model's files, in a folder or on the Hugging Face hub.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ascend_aot::safetensors::Checkpoint;
use serde_json::Value;

use crate::hub::Hub;

pub struct Source {
    folder: PathBuf,
    /// Fills the folder on demand.
    hub: Option<Hub>,
}

impl Source {
    pub fn open(model: &str) -> Result<Self> {
        if Path::new(model).is_dir() {
            return Ok(Self {
                folder: model.into(),
                hub: None,
            });
        }
        let is_id = model.split('/').count() == 2 && !model.starts_with(['/', '.', '~']);
        ensure!(
            is_id,
            "--model {model} is neither a folder nor a hub id such as OWNER/NAME"
        );
        let hub = Hub::open(model).with_context(|| {
            format!("--model {model} is not a folder, and the hub did not give it")
        })?;
        Ok(Self {
            folder: hub.folder(),
            hub: Some(hub),
        })
    }

    /// `None` if the model has no such file.
    fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        if let Some(hub) = &self.hub {
            hub.fetch(name)?;
        }
        Ok(Some(self.folder.join(name)).filter(|path| path.exists()))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let read = |path: PathBuf| {
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let text = self.path(name)?.map(read).transpose()?;
        Ok(text.map(|text| text.trim_start_matches('\u{feff}').to_owned()))
    }

    pub fn json(&self, name: &str) -> Result<Option<Value>> {
        let parse = |text: String| {
            serde_json::from_str(&text).with_context(|| format!("{name} is not JSON"))
        };
        self.text(name)?.map(parse).transpose()
    }

    pub fn weights(&self) -> Result<Checkpoint> {
        if let Some(hub) = &self.hub
            && !self.folder.join("model.safetensors").exists()
        {
            let index = self
                .json("model.safetensors.index.json")?
                .unwrap_or_default();
            let shards = index["weight_map"]
                .as_object()
                .into_iter()
                .flat_map(|map| map.values());
            let mut names: BTreeSet<_> = shards.filter_map(Value::as_str).collect();
            if names.is_empty() {
                names.insert("model.safetensors");
            }
            for name in names {
                ensure!(
                    !name.contains('/'),
                    "the index names {name:?}, which is outside its folder"
                );
                hub.fetch(name)?;
            }
        }
        Ok(Checkpoint::open(&self.folder)?)
    }
}
