//! The listener's certificate, which is taken up again when its files change.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio_rustls::TlsAcceptor;

use crate::{
    files::{Stamp, stamp},
    server::config::TlsFiles,
    tls,
};

const RECHECK: Duration = Duration::from_secs(1);

pub struct Certificate {
    files: TlsFiles,
    acceptor: TlsAcceptor,
    stamps: [Option<Stamp>; 2],
    checked_at: Instant,
}

impl Certificate {
    pub fn load(files: &TlsFiles) -> anyhow::Result<Self> {
        let stamps = stamps(files);
        let acceptor = Arc::new(tls::server(&files.certificate, &files.key)?).into();
        Ok(Self { files: files.clone(), acceptor, stamps, checked_at: Instant::now() })
    }

    pub fn acceptor(&mut self) -> TlsAcceptor {
        if self.checked_at.elapsed() >= RECHECK {
            self.checked_at = Instant::now();
            let now = stamps(&self.files);
            if std::mem::replace(&mut self.stamps, now) != now {
                match Self::load(&self.files) {
                    Ok(renewed) => *self = renewed,
                    Err(fault) => tracing::error!("{fault:#}. The last certificate stays in use."),
                }
            }
        }
        self.acceptor.clone()
    }
}

fn stamps(TlsFiles { certificate, key }: &TlsFiles) -> [Option<Stamp>; 2] {
    [certificate, key].map(|file| stamp(file).ok())
}
