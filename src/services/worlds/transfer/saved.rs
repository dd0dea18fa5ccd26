//! JSON as people save it, read so that a fault names its place.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::DeserializeOwned;

use crate::{
    files::read_text,
    json::{self, Bounds, Raw},
};

const LARGEST_FILE: u64 = 2 << 30;

/// Whether `key` is known. One that is nearly so is an error, or its value would be lost unseen.
pub fn recognise<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> anyhow::Result<bool> {
    match known.into_iter().find(|name| name.eq_ignore_ascii_case(key.trim())) {
        Some(name) if name != key => bail!("`{key:.100}` must be written `{name}`"),
        found => Ok(found.is_some()),
    }
}

pub fn typed<T: DeserializeOwned>(raw: &Raw) -> anyhow::Result<T> {
    serde_path_to_error::deserialize(&**raw).map_err(|error| match &*error.path().to_string() {
        "." => anyhow!("{}", json::cause(error.inner())),
        path => anyhow!("`{path:.200}`: {}", json::cause(error.inner())),
    })
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let size = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.len();
    ensure!(size <= LARGEST_FILE, "{} is over the limit of {LARGEST_FILE} bytes", path.display());
    let text = read_text(path)?;
    let named = || path.display().to_string();
    // An export wraps an element in three more levels than a request must.
    json::check(&text, Bounds { depth: Bounds::BODY.depth + 3, ..Bounds::BODY })
        .with_context(named)?;
    typed(&serde_json::from_str(&text).with_context(named)?).with_context(named)
}
