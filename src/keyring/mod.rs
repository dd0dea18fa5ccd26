//! The gateway's own keys. They live in `keys/`, apart from the database that they protect.
//!
//! A ring is a row of generations. One is in force: whatever is new is made with that. Later ones
//! wait their turn, and earlier ones are still needed for what they made.

mod digest;
pub mod folder;
mod generation;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use arc_swap::ArcSwap;
pub use digest::{Digest, DigestKey, new_secret, sha256_hex};
pub use folder::write_private;
pub use generation::{Generation, PublicKey, PublicKeys};
use subtle::ConstantTimeEq;

pub struct KeyRing {
    folder: PathBuf,
    first: Arc<Generation>,
    held: ArcSwap<Held>,
}

/// How far a ring has been rotated. Generations count from 1.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub struct Stage {
    pub in_force: usize,
    /// The oldest whose cursors, tickets and signatures are still honoured.
    pub oldest: usize,
}

struct Held {
    all: Vec<Arc<Generation>>,
    in_force: Arc<Generation>,
    stage: Stage,
}

impl KeyRing {
    /// The first generation is in force until [`Self::advance`] says otherwise.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let mut all = Vec::new();
        folder::read_on(folder, &mut all)?;
        let missing = || format!("{} holds no key ring", folder.display());
        let first = all.first().with_context(missing)?.clone();
        let held = Held { all, in_force: first.clone(), stage: Stage { in_force: 1, oldest: 1 } };
        Ok(Self { folder: folder.into(), first, held: ArcSwap::from_pointee(held) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Takes in new files, and moves on to `stage` if that ends in the right `fingerprint`. Returns
    /// whether it does. A ring never moves back.
    pub fn advance(&self, stage: Stage, fingerprint: &str) -> bool {
        let mut fits = false;
        self.held.rcu(|held| {
            let mut all = Vec::from_iter(held.all.iter().take(held.stage.in_force).cloned());
            // A file that is being copied here will be whole the next time.
            folder::read_on(&self.folder, &mut all).ok();
            let named = numbered(&all, stage.in_force).filter(|it| it.fingerprint == fingerprint);
            fits = named.is_some();
            let is_later =
                |_: &_| (stage.in_force, stage.oldest) > (held.stage.in_force, held.stage.oldest);
            match named.filter(is_later).cloned() {
                Some(in_force) => Held { all, in_force, stage },
                None => Held { all, in_force: held.in_force.clone(), stage: held.stage },
            }
        });
        fits
    }

    pub fn stage(&self) -> Stage {
        self.held.load().stage
    }

    pub fn in_force(&self) -> Arc<Generation> {
        self.held.load().in_force.clone()
    }

    pub fn generation(&self, number: usize) -> Option<Arc<Generation>> {
        numbered(&self.held.load().all, number).cloned()
    }

    /// The last generation that is held, with its number.
    pub fn newest(&self) -> (usize, Arc<Generation>) {
        let held = self.held.load();
        (held.all.len(), held.all.last().unwrap_or(&self.first).clone())
    }

    pub fn digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        self.held.load().in_force.records.digest(purpose, parts)
    }

    /// Whether a digest that was stored, however long ago, is of `parts`.
    pub fn made(&self, stored: &Digest, purpose: &str, parts: &[&[u8]]) -> bool {
        self.held.load().all.iter().rev().any(|it| it.records.digest(purpose, parts) == *stored)
    }

    /// Whether what a caller brings is the first `N` bytes of a digest of `parts`.
    pub fn honours<const N: usize>(&self, tag: &[u8; N], purpose: &str, parts: &[&[u8]]) -> bool {
        let is_start_of = |digest: Digest| digest.get(..N).is_some_and(|it| it.ct_eq(tag).into());
        self.held.load().honoured().any(|it| is_start_of(it.records.digest(purpose, parts)))
    }

    /// A digest that only tells things apart, and so can be the same in every generation.
    pub fn label(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        self.first.records.digest(purpose, parts)
    }

    /// A secret's digest under the first generation. See [`Self::wrap`].
    pub fn credential(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        self.first.credentials.digest(purpose, parts)
    }

    /// A credential's digest as generation `to` stores it, from how `from` does. Each takes a
    /// digest of the last one's, so all can be renewed at once without the secrets.
    pub fn wrap(&self, digest: Digest, from: usize, to: usize) -> Option<Digest> {
        let held = self.held.load();
        let layer =
            |digest: Digest, it: &Arc<Generation>| it.credentials.digest("wrap", &[&digest]);
        Some(held.all.get(from..to)?.iter().fold(digest, layer))
    }

    pub fn seal(&self, owner: &[u8], secret: &[u8]) -> Option<Vec<u8>> {
        self.held.load().in_force.seal(owner, secret)
    }

    pub fn unseal(&self, owner: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        self.held.load().all.iter().rev().find_map(|it| it.unseal(owner, sealed))
    }

    /// Whether a generation that is honoured made this signature. Ed25519 always signs a message
    /// alike, and signing is several times quicker than verifying.
    pub fn signed(&self, message: &[u8], signature: &str) -> bool {
        let is_by = |it: &Arc<Generation>| it.sign(message).as_bytes().ct_eq(signature.as_bytes());
        self.held.load().honoured().any(|it| is_by(it).into())
    }

    /// A key is published before it signs, so that whoever caches the set can have it by then.
    pub fn public_keys(&self) -> PublicKeys {
        PublicKeys { keys: self.held.load().honoured().map(|it| it.public.clone()).collect() }
    }
}

impl Held {
    /// Another process may have moved on to a later generation a moment before this one.
    fn honoured(&self) -> impl Iterator<Item = &Arc<Generation>> {
        self.all.iter().skip(self.stage.oldest.saturating_sub(1)).rev()
    }
}

fn numbered(all: &[Arc<Generation>], number: usize) -> Option<&Arc<Generation>> {
    all.get(number.checked_sub(1)?)
}
