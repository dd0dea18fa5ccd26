//! `keys/`: four files for each generation.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;

use super::Generation;
use crate::files::{make_private_folder, read_text};

const NAMES: [&str; 4] = ["credentials", "records", "sealing", "signing"];

/// The files of a generation. The first is number 1.
pub fn files(folder: &Path, number: usize) -> [PathBuf; 4] {
    NAMES.map(|name| match number {
        1 => folder.join(format!("{name}.key")),
        _ => folder.join(format!("{name}.{number}.key")),
    })
}

pub fn holds(folder: &Path, number: usize) -> bool {
    files(folder, number).iter().all(|file| file.exists())
}

/// Adds to `held` each further generation that has all its files.
pub(super) fn read_on(folder: &Path, held: &mut Vec<Arc<Generation>>) -> anyhow::Result<()> {
    while holds(folder, held.len() + 1) {
        let files = files(folder, held.len() + 1);
        let [credentials, records, sealing, signing] = files.map(|file| read(&file));
        let keys = [credentials?, records?, sealing?, signing?];
        held.push(Arc::new(Generation::new(keys, held.last().map(Arc::as_ref))?));
    }
    Ok(())
}

/// Makes the next generation's files, and returns its number.
pub fn add(folder: &Path) -> anyhow::Result<usize> {
    let mut held = Vec::new();
    make_private_folder(folder)?;
    read_on(folder, &mut held)?;
    for file in files(folder, held.len() + 1) {
        let key = const_hex::encode(rand::random::<[u8; 32]>());
        // Two commands may do this at once: the first to write wins.
        match write_private(&file, format!("{key}\n")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            written => written.with_context(|| format!("cannot write {}", file.display()))?,
        }
    }
    Ok(held.len() + 1)
}

fn read(file: &Path) -> anyhow::Result<[u8; 32]> {
    let key = const_hex::decode_to_array(read_text(file)?.trim());
    key.ok().with_context(|| format!("the key {} must be 64 hex digits", file.display()))
}

/// Writes a file that only its owner can read. It appears whole or not at all, and never
/// replaces another.
pub fn write_private(path: &Path, text: impl AsRef<[u8]>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_ref())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    fs::File::open(folder)?.sync_all()
}
