//! The gateway's own keys. They live in `keys/`, apart from the database that they protect.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, anyhow};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub type Digest = [u8; 32];

pub struct KeyRing {
    /// Digests of keys, tokens, PINs and Host secrets.
    pub credentials: DigestKey,
    /// The audit chain, argument digests, request fingerprints and cursors.
    pub records: DigestKey,
    sealing: LessSafeKey,
    signing: Ed25519KeyPair,
    public: PublicKey,
    fingerprint: String,
}

impl KeyRing {
    /// Reads the ring in `folder`, making any key that is not there yet.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let key = |name: &str| {
            let path = folder.join(format!("{name}.key"));
            read_or_make(&path).with_context(|| format!("cannot read the key {}", path.display()))
        };
        Self::new([key("credentials")?, key("records")?, key("sealing")?, key("signing")?])
    }

    pub fn new(keys: [[u8; 32]; 4]) -> anyhow::Result<Self> {
        let [credentials, records, sealing, signing] = &keys;
        let sealing = UnboundKey::new(&AES_256_GCM, sealing).map_err(|_| anyhow!("bad key"))?;
        let signing = Ed25519KeyPair::from_seed_unchecked(signing).map_err(|e| anyhow!("{e}"))?;
        Ok(Self {
            credentials: DigestKey::new(credentials)?,
            records: DigestKey::new(records)?,
            sealing: LessSafeKey::new(sealing),
            public: PublicKey::new(signing.public_key().as_ref()),
            signing,
            fingerprint: sha256_hex(keys.as_flattened()),
        })
    }

    /// Tells one ring from another without revealing either.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Encrypts a secret that must be used again. It opens only for the same `owner`, so it
    /// cannot be copied to another row.
    pub fn seal(&self, owner: &[u8], secret: &[u8]) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let mut sealed = secret.to_vec();
        let unique = Nonce::assume_unique_for_key(nonce);
        self.sealing.seal_in_place_append_tag(unique, Aad::from(owner), &mut sealed).ok()?;
        sealed.extend(nonce);
        Some(sealed)
    }

    pub fn unseal(&self, owner: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (sealed, nonce) = sealed.split_last_chunk()?;
        let (mut sealed, nonce) = (sealed.to_vec(), Nonce::assume_unique_for_key(*nonce));
        Some(self.sealing.open_in_place(nonce, Aad::from(owner), &mut sealed).ok()?.to_vec())
    }

    /// An Ed25519 signature, in unpadded base64url.
    pub fn sign(&self, message: &[u8]) -> String {
        BASE64.encode(self.signing.sign(message))
    }

    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }
}

#[derive(Clone)]
pub struct DigestKey(Hmac<Sha256>);

impl DigestKey {
    pub fn new(secret: &[u8]) -> Result<Self, hmac::digest::InvalidLength> {
        Hmac::new_from_slice(secret).map(Self)
    }

    /// Plain HMAC-SHA256, as other systems compute it.
    pub fn hmac(&self, message: &[u8]) -> Digest {
        self.0.clone().chain_update(message).finalize().into_bytes().into()
    }

    /// A digest of several parts. Each is framed by its length, so none can run into the next,
    /// and a digest made for one `purpose` is useless for another.
    pub fn digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let mut mac = self.0.clone();
        for part in [purpose.as_bytes()].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        mac.finalize().into_bytes().into()
    }
}

/// The signing key's public half, as a JSON Web Key (RFC 8037).
#[derive(Clone, Serialize, Deserialize)]
pub struct PublicKey {
    kty: String,
    crv: String,
    alg: String,
    pub kid: String,
    x: String,
}

#[derive(Serialize, Deserialize)]
pub struct PublicKeys {
    pub keys: Vec<PublicKey>,
}

impl PublicKey {
    fn new(bytes: &[u8]) -> Self {
        let kid = sha256_hex(bytes).chars().take(16).collect();
        let (kty, crv, alg) = ("OKP".into(), "Ed25519".into(), "EdDSA".into());
        Self { kty, crv, alg, kid, x: BASE64.encode(bytes) }
    }

    pub fn verifies(&self, message: &[u8], signature: &str) -> bool {
        let (Ok(key), Ok(signature)) = (BASE64.decode(&self.x), BASE64.decode(signature)) else {
            return false;
        };
        UnparsedPublicKey::new(&ED25519, key).verify(message, &signature).is_ok()
    }
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    const_hex::encode(Sha256::digest(bytes))
}

/// `prefix` and 32 random bytes in base64url.
pub fn new_secret(prefix: &str) -> String {
    format!("{prefix}{}", BASE64.encode(rand::random::<[u8; 32]>()))
}

/// Writes a file that only its owner can read. It appears whole or not at all, and never
/// replaces another.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    fs::File::open(folder)?.sync_all()
}

fn read_or_make(path: &Path) -> anyhow::Result<[u8; 32]> {
    if !path.exists() {
        let key = const_hex::encode(rand::random::<[u8; 32]>());
        // Two commands may start on an empty home at once: the first to write wins.
        match write_private(path, &format!("{key}\n")) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
    }
    const_hex::decode_to_array(fs::read_to_string(path)?.trim()).context("expected 64 hex digits")
}
