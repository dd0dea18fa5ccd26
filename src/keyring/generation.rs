//! Four keys that are made together, and come into force together.

use anyhow::anyhow;
use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use serde::{Deserialize, Serialize};

use super::{DigestKey, sha256_hex};

pub struct Generation {
    /// Digests of keys, tokens, PINs and Host secrets.
    pub(super) credentials: DigestKey,
    /// The audit chain, argument digests, request fingerprints, cursors and tickets.
    pub records: DigestKey,
    sealing: LessSafeKey,
    signing: Ed25519KeyPair,
    pub public: PublicKey,
    /// Tells a ring that ends with this generation from any other, and reveals neither.
    pub fingerprint: String,
}

impl Generation {
    pub(super) fn new(keys: [[u8; 32]; 4], before: Option<&Self>) -> anyhow::Result<Self> {
        let [credentials, records, sealing, signing] = &keys;
        let sealing = UnboundKey::new(&AES_256_GCM, sealing).map_err(|_| anyhow!("bad key"))?;
        let signing = Ed25519KeyPair::from_seed_unchecked(signing).map_err(|e| anyhow!("{e}"))?;
        let earlier = before.map_or("", |before| &before.fingerprint);
        Ok(Self {
            credentials: DigestKey::new(credentials)?,
            records: DigestKey::new(records)?,
            sealing: LessSafeKey::new(sealing),
            public: PublicKey::new(signing.public_key().as_ref()),
            signing,
            fingerprint: sha256_hex([earlier.as_bytes(), keys.as_flattened()].concat()),
        })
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

    pub(super) fn unseal(&self, owner: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (sealed, nonce) = sealed.split_last_chunk()?;
        let (mut sealed, nonce) = (sealed.to_vec(), Nonce::assume_unique_for_key(*nonce));
        Some(self.sealing.open_in_place(nonce, Aad::from(owner), &mut sealed).ok()?.to_vec())
    }

    /// An Ed25519 signature, in unpadded base64url.
    pub fn sign(&self, message: &[u8]) -> String {
        BASE64.encode(self.signing.sign(message))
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
