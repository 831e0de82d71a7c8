//! Fetching the embedding model, once for all of a user's projects.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use accede_core::{Context, Error, Result};
use accede_engine::adapters::http_agent;
use accede_facts::{MODEL_FILES, ModelFile, check_model};
use sha2::{Digest, Sha256};

const HUB: &str = "https://huggingface.co";
/// The ONNX export of sentence-transformers/all-MiniLM-L6-v2, at a fixed revision.
const SOURCE: &str = "Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9";
const SIZE_LIMIT: u64 = 128 * 1024 * 1024;

pub fn folder() -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    Some(cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("accede/models/all-MiniLM-L6-v2"))
}

/// Puts the model in place, from a folder or else from the hub, unless a sound one is there. It appears whole or not at all.
pub fn install(from: Option<&Path>) -> Result<PathBuf> {
    let target =
        folder().ok_or_else(|| Error::failed("failed", "there is no home folder to keep the model in"))?;
    if from.is_none() && check_model(&target).is_ok() {
        return Ok(target);
    }
    let doing = format!("write {}", target.display());
    let models = target.parent().unwrap_or(&target);
    let staged = fs::create_dir_all(models).and_then(|()| tempfile::tempdir_in(models)).context(&doing)?;
    for file in &MODEL_FILES {
        let bytes = match from.map(|from| from.join(file.path)) {
            Some(path) => fs::read(&path).map_err(|cause| {
                Error::input("bad-model", format!("could not read {}: {cause}", path.display()))
            })?,
            None => download(file)?,
        };
        let path = staged.path().join(file.path);
        fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, bytes))
            .context(&doing)?;
    }
    check_model(staged.path()).map_err(|error| Error::input("bad-model", error.message))?;
    if target.exists() {
        fs::remove_dir_all(&target).context(&doing)?;
    }
    fs::rename(staged.path(), &target).context(&doing)?;
    Ok(target)
}

fn download(file: &ModelFile) -> Result<Vec<u8>> {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| HUB.to_owned());
    let url = format!("{}/{SOURCE}/{}", hub.trim_end_matches('/'), file.path);
    let request = http_agent(&url, Duration::from_secs(3600))
        .get(&url)
        .config()
        .max_redirects(5)
        .http_status_as_error(true);
    let bytes = request
        .build()
        .call()
        .and_then(|mut response| response.body_mut().with_config().limit(SIZE_LIMIT).read_to_vec());
    let bytes = bytes
        .context(format_args!("fetch {url}"))
        .map_err(|error| error.hint("with a copy at hand: accede fact embed --from FOLDER"))?;
    match hex::encode(Sha256::digest(&bytes)) == file.sha256 {
        true => Ok(bytes),
        false => Err(Error::failed("bad-model", format!("{url} is not the file that was expected"))),
    }
}
