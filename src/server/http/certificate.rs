//! The listener's certificate, which is taken up again when its files change.

use std::{
    fs,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use tokio_rustls::TlsAcceptor;

use crate::{server::config::TlsFiles, tls};

const RECHECK: Duration = Duration::from_secs(1);

pub struct Certificate {
    files: TlsFiles,
    acceptor: TlsAcceptor,
    modified: [Option<SystemTime>; 2],
    checked_at: Instant,
}

impl Certificate {
    pub fn load(files: &TlsFiles) -> anyhow::Result<Self> {
        let modified = modified(files);
        let acceptor = Arc::new(tls::server(&files.certificate, &files.key)?).into();
        Ok(Self { files: files.clone(), acceptor, modified, checked_at: Instant::now() })
    }

    pub fn acceptor(&mut self) -> TlsAcceptor {
        if self.checked_at.elapsed() >= RECHECK {
            self.checked_at = Instant::now();
            let now = modified(&self.files);
            if std::mem::replace(&mut self.modified, now) != now {
                match Self::load(&self.files) {
                    Ok(renewed) => *self = renewed,
                    Err(fault) => tracing::error!("{fault:#}. The last certificate stays in use."),
                }
            }
        }
        self.acceptor.clone()
    }
}

fn modified(TlsFiles { certificate, key }: &TlsFiles) -> [Option<SystemTime>; 2] {
    [certificate, key].map(|file| fs::metadata(file).and_then(|it| it.modified()).ok())
}
