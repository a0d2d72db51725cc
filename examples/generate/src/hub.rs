//! Downloads a model's files into the cache that the hub's other clients use.
//!
//! `hf-hub`'s own download asks for a file's revision in a way that some mirrors do not answer.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use hf_hub::{Cache, Repo};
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
        let folder = env::var_os("HF_HUB_CACHE").map(PathBuf::from);
        let mut hub = Self {
            cache: folder.map_or_else(Cache::from_env, Cache::new),
            model: Repo::model(model.to_owned()),
            commit: "main".into(),
        };
        let is_hash = |text: &str| text.len() == 40 && text.chars().all(|c| c.is_ascii_hexdigit());
        let cached = fs::read_to_string(hub.root().join("refs/main")).unwrap_or_default();
        if is_hash(cached.trim()) {
            hub.commit = cached.trim().into();
            return Ok(hub);
        }
        let answer = hub.request("HEAD", "config.json", 0).call()?;
        hub.commit = answer.header("x-repo-commit").unwrap_or_default().into();
        ensure!(
            is_hash(&hub.commit),
            "it names no revision; has the model been renamed?"
        );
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
            // Other users may share the cache, so the umask decides who reads.
            let mut file = tempfile::Builder::new()
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(&folder)?;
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
        match env::var("HF_TOKEN")
            .ok()
            .or_else(|| Cache::from_env().token())
        {
            Some(token) => request.set("Authorization", &format!("Bearer {token}")),
            None => request,
        }
    }
}
