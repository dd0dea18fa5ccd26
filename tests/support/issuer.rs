//! Signs JWTs as an identity provider does, with none of the gateway's own code.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::{merged, unique};

/// Its table in the configuration, with its keys in the home's `jwks.json`. More keys can follow.
pub const ISSUER: &str = r#"
[[issuer]]
name = "corp"
issuer = "https://id.example"
audience = "https://gw.example/{service}"
jwks_file = "jwks.json"
roles_claim = "realm.roles"
scopes = { "notes:write" = "editor" }
"#;

pub struct Issuer {
    kid: String,
    key: Ed25519KeyPair,
}

pub fn seconds_from_now(seconds: i64) -> i64 {
    jiff::Timestamp::now().as_second() + seconds
}

pub fn encoded(part: &Value) -> String {
    BASE64.encode(part.to_string())
}

impl Issuer {
    pub fn new() -> Self {
        Self {
            kid: unique(),
            key: Ed25519KeyPair::from_seed_unchecked(unique().as_bytes()).unwrap(),
        }
    }

    pub fn key_set(&self) -> String {
        let key = json!({ "kty": "OKP", "crv": "Ed25519", "kid": self.kid, "x": BASE64.encode(self.key.public_key()) });
        json!({ "keys": [{ "kty": "unheard-of" }, key] }).to_string()
    }

    /// For `ada`, a reader of `notes`, but for `changes`. A null takes a claim away.
    pub fn token(&self, changes: Value) -> String {
        let usual = json!({
            "iss": "https://id.example", "aud": "https://gw.example/notes", "sub": "ada",
            "exp": seconds_from_now(600), "realm": { "roles": ["reader"] },
        });
        let mut claims = merged(usual, changes);
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let signed = format!(
            "{}.{}",
            encoded(&json!({ "alg": "EdDSA", "kid": self.kid })),
            encoded(&claims)
        );
        format!("{signed}.{}", BASE64.encode(self.key.sign(signed.as_bytes())))
    }
}
