//! Files that people save, and the folders that the gateway makes.

use std::{fs, io, os::unix::fs::DirBuilderExt, path::Path, time::SystemTime};

use anyhow::{Context, ensure};

/// Reads UTF-8, or whatever the file's byte order mark names.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not UTF-8 text. Save it as UTF-8", path.display());
    Ok(text.into_owned())
}

/// Makes the folder, and those above it, for their owner alone.
pub fn make_private_folder(path: &Path) -> anyhow::Result<()> {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| format!("cannot make {}", path.display()))
}

/// The time and size by which a change to a file shows.
pub type Stamp = (SystemTime, u64);

pub fn stamp(file: &Path) -> io::Result<Stamp> {
    let metadata = file.metadata()?;
    Ok((metadata.modified()?, metadata.len()))
}
