//! An issuer's public keys, read again as it rotates them.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use http::{HeaderMap, Method};
use http_body_util::BodyExt;
use jsonwebtoken::{
    DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use serde_json::Value;

use super::Settings;
use crate::{
    files::read_text,
    outbound::Pool,
    refusal::{Kind, Refusal},
};

const MOST_BYTES: usize = 1 << 20;
/// The least time between two readings, however many unknown keys are asked for.
const PAUSE: Duration = Duration::from_secs(1);
const URL_FRESH_FOR: Duration = Duration::from_secs(60);
/// How long keys are trusted while they cannot be read again.
const GRACE: Duration = Duration::from_hours(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct KeySet {
    source: Source,
    held: RwLock<Option<(Arc<Keys>, Instant)>>,
    /// When a reading last ended. Its holder is the one who reads.
    last_try: tokio::sync::Mutex<Option<Instant>>,
}

enum Source {
    File(PathBuf),
    Url(Arc<Pool>),
}

/// One version of the set. It stays the same `Arc` until the keys change.
#[derive(PartialEq)]
pub struct Keys(Vec<Jwk>);

impl KeySet {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let source = match &settings.jwks_url {
            Some(url) => Source::Url(Pool::new(url, settings.ca_file.as_deref(), MOST_BYTES)?),
            None => {
                let file = settings.jwks_file.clone().unwrap_or_default();
                Keys::parse(&read_text(&file)?).with_context(|| file.display().to_string())?;
                Source::File(file)
            }
        };
        Ok(Self { source, held: RwLock::default(), last_try: <_>::default() })
    }

    /// While one caller reads the keys again, the others go on with those at hand.
    pub async fn current(&self) -> Result<Arc<Keys>, Refusal> {
        let fresh_for = if matches!(self.source, Source::Url(_)) { URL_FRESH_FOR } else { PAUSE };
        let others_read = || self.last_try.try_lock().is_err();
        match self.within(fresh_for).or_else(|| self.within(GRACE).filter(|_| others_read())) {
            Some(keys) => Ok(keys),
            None => Box::pin(self.renewed()).await,
        }
    }

    /// For a token whose key may be newer than the set.
    pub async fn renewed(&self) -> Result<Arc<Keys>, Refusal> {
        let mut last_try = self.last_try.lock().await;
        if last_try.is_none_or(|then| then.elapsed() >= PAUSE) {
            match self.read().await {
                Ok(keys) => {
                    let same = self.within(GRACE).filter(|held| **held == keys);
                    *self.held.write() = Some((same.unwrap_or(Arc::new(keys)), Instant::now()));
                }
                Err(cause) => tracing::error!("an issuer's keys cannot be read: {cause:#}"),
            }
            *last_try = Some(Instant::now());
        }
        self.within(GRACE).ok_or_else(|| {
            let refusal = Kind::Busy.because("The issuer's keys cannot be read. Try again.");
            refusal.retry_in(5).by("issuer's keys")
        })
    }

    fn within(&self, age: Duration) -> Option<Arc<Keys>> {
        let held = self.held.read();
        held.as_ref().filter(|(_, read_at)| read_at.elapsed() < age).map(|(keys, _)| keys.clone())
    }

    async fn read(&self) -> anyhow::Result<Keys> {
        let pool = match &self.source {
            Source::File(file) => return Keys::parse(&read_text(file)?),
            Source::Url(pool) => pool,
        };
        let fetch = async {
            let response = pool.send(Method::GET, HeaderMap::new(), Vec::new()).await?;
            ensure!(response.status().is_success(), "`jwks_url` answers {}", response.status());
            Keys::parse(str::from_utf8(&response.collect().await?.to_bytes())?)
        };
        tokio::time::timeout(FETCH_TIMEOUT, fetch).await.context("`jwks_url` does not answer")?
    }
}

impl Keys {
    /// A key of a kind that is unknown here does not spoil the others.
    fn parse(text: &str) -> anyhow::Result<Self> {
        #[derive(serde::Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }
        let Published { keys } =
            serde_json::from_str(text).context("it is not a JSON Web Key Set")?;
        let signs = |key: &Jwk| key.common.public_key_use != Some(PublicKeyUse::Encryption);
        let keys = keys.into_iter().filter_map(|key| serde_json::from_value(key).ok());
        Ok(Self(keys.filter(signs).collect()))
    }

    /// The keys that a token with this header could have been signed by.
    pub fn fitting(&self, header: &Header) -> Vec<DecodingKey> {
        let algorithm = format!("{:?}", header.alg);
        let fits = |key: &&Jwk| {
            (header.kid.is_none() || key.common.key_id == header.kid)
                && key.common.key_algorithm.is_none_or(|own| own.to_string() == algorithm)
        };
        let keys = self.0.iter().filter(fits).filter_map(|key| DecodingKey::from_jwk(key).ok());
        keys.filter(|key| key.family().algorithms().contains(&header.alg)).collect()
    }
}
