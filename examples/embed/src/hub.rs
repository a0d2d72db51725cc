//! Finds a model's files in a folder, or downloads them from the Hugging Face hub.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

const FILES: [&str; 4] = [
    "config.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "model.safetensors",
];

/// The folder that holds `model`, which is either a folder or a name on the hub.
pub fn folder(model: &Path) -> Result<PathBuf> {
    if model.is_dir() {
        return Ok(model.to_owned());
    }
    let name = model
        .to_str()
        .filter(|name| is_hub_name(name))
        .with_context(|| {
            format!(
                "'{}' is neither a folder nor a hub name such as OWNER/MODEL",
                model.display()
            )
        })?;
    let folder = cache()?.join(name);
    let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    for file in FILES
        .into_iter()
        .filter(|file| !folder.join(file).is_file())
    {
        let url = format!(
            "{}/{name}/resolve/main/{file}",
            endpoint.trim_end_matches('/')
        );
        eprintln!("downloading {url}");
        download(&url, &folder, file).with_context(|| {
            format!("cannot download {url} (without the hub, pass --model FOLDER)")
        })?;
    }
    Ok(folder)
}

/// Only such names are safe in both a path and an address.
fn is_hub_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/')
        .is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

fn cache() -> Result<PathBuf> {
    let caches = env::var_os("XDG_CACHE_HOME")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("no home folder to download into; set XDG_CACHE_HOME")?;
    Ok(caches.join("ascend-aot-embed"))
}

/// The file appears under its name only when it is complete.
fn download(url: &str, folder: &Path, file: &str) -> Result<()> {
    #[allow(
        deprecated,
        reason = "a public download needs no post-quantum secrecy, and ring builds quickly"
    )]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography)
        .build();
    let config = Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(30)));
    let response = config.build().new_agent().get(url).call()?;

    fs::create_dir_all(folder)?;
    let mut partial = NamedTempFile::new_in(folder)?;
    let bytes = io::copy(&mut response.into_body().into_reader(), &mut partial)?;
    ensure!(bytes > 0, "the server sent an empty file");
    partial.persist(folder.join(file))?;
    Ok(())
}
