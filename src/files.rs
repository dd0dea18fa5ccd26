//! Files that people save.

use std::{fs, path::Path};

use anyhow::{Context, ensure};

/// Reads UTF-8, or whatever the file's byte order mark names.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not UTF-8 text. Save it as UTF-8", path.display());
    Ok(text.into_owned())
}
