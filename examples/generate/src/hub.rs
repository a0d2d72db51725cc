//! Downloads a model's files into the cache that the hub's other clients use.
//!
//! `hf-hub`'s own download asks for a file's revision in a way that some mirrors do not answer.

use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use hf_hub::{Cache, Repo};
use tempfile::NamedTempFile;
use ureq::{AgentBuilder, RedirectAuthHeaders, Request};

use crate::report::progress_bar;

pub struct Hub {
    cache: Cache,
    model: Repo,
    commit: String,
}

impl Hub {
    /// Takes the revision that is in the cache, or else the latest.
    pub fn open(model: &str) -> Result<Self> {
        let mut hub = Self {
            cache: Cache::from_env(),
            model: Repo::model(model.to_owned()),
            commit: "main".into(),
        };
        hub.commit = match fs::read_to_string(hub.root().join("refs/main")) {
            Ok(commit) => commit,
            Err(_) => {
                let answer = hub.request("HEAD", "config.json", 0).call()?;
                answer.header("x-repo-commit").unwrap_or_default().into()
            }
        };
        let is_hash = hub.commit.len() == 40 && hub.commit.chars().all(|c| c.is_ascii_hexdigit());
        ensure!(is_hash, "it names no revision; has the model been renamed?");
        hub.cache.repo(hub.model.clone()).create_ref(&hub.commit)?;
        Ok(hub)
    }

    pub fn folder(&self) -> PathBuf {
        self.root().join("snapshots").join(&self.commit)
    }

    /// Puts the file in the folder, if the model has it. Neither answer is asked for twice.
    pub fn fetch(&self, name: &str) -> Result<()> {
        let absent = self.root().join(".no_exist").join(&self.commit);
        if self.folder().join(name).exists() || absent.join(name).exists() {
            return Ok(());
        }
        let download = || -> Result<()> {
            let (folder, answer) = match self.request("GET", name, 5).call() {
                Err(ureq::Error::Status(404, _)) => (absent, None),
                answer => (self.folder(), Some(answer?)),
            };
            fs::create_dir_all(&folder)?;
            let mut file = NamedTempFile::new_in(&folder)?;
            if let Some(answer) = answer {
                let length = answer.header("content-length").and_then(|n| n.parse().ok());
                let bar = progress_bar("downloading", length.unwrap_or(0), true);
                io::copy(&mut bar.wrap_read(answer.into_reader()), &mut file)?;
            }
            file.persist(folder.join(name))?;
            Ok(())
        };
        download().with_context(|| format!("cannot download {name}"))
    }

    fn root(&self) -> PathBuf {
        self.cache.path().join(self.model.folder_name())
    }

    fn request(&self, method: &str, name: &str, redirects: u32) -> Request {
        let host = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let url = format!("{host}/{}/resolve/{}/{name}", self.model.url(), self.commit);
        let agent = AgentBuilder::new()
            .redirects(redirects)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        let request = agent.build().request(method, &url);
        match env::var("HF_TOKEN").ok().or_else(|| self.cache.token()) {
            Some(token) => request.set("Authorization", &format!("Bearer {token}")),
            None => request,
        }
    }
}
