//! Keyed digests, plain ones, and new secrets.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest as _, Sha256};

pub type Digest = [u8; 32];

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

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    const_hex::encode(Sha256::digest(bytes))
}

/// `prefix` and 32 random bytes in base64url.
pub fn new_secret(prefix: &str) -> String {
    format!("{prefix}{}", BASE64.encode(rand::random::<[u8; 32]>()))
}
