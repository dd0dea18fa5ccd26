//! Where a PostgreSQL server is, and how it is trusted.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::tls;

#[derive(Clone)]
pub struct Server {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Server {
    /// A certificate is always verified, and TLS is required beyond this machine unless `sslmode`
    /// says otherwise. No error repeats the URL, which may hold a password.
    pub fn at(url: &str) -> anyhow::Result<Self> {
        let after_password = url.find('@').unwrap_or(0);
        let mark = url.match_indices('?').map(|(at, _)| at).find(|at| *at > after_password);
        let (start, query) = url.split_at(mark.unwrap_or(url.len()));
        let (mut mode, mut ca_file, mut others) = (None, None, Vec::new());
        for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", "disable")) => mode = Some(SslMode::Disable),
                Some(("sslmode", "prefer")) => mode = Some(SslMode::Prefer),
                Some(("sslmode", "require" | "verify-ca" | "verify-full")) => {
                    mode = Some(SslMode::Require);
                }
                Some(("sslmode", _)) => bail!("`sslmode` must be verify-full, prefer or disable"),
                Some(("sslrootcert", "system")) => mode = mode.or(Some(SslMode::Require)),
                Some(("sslrootcert", file)) => {
                    let file = percent_encoding::percent_decode_str(file).decode_utf8()?;
                    ca_file = Some(PathBuf::from(&*file));
                }
                _ => others.push(pair),
            }
        }
        let config = format!("{start}?{}", others.join("&")).parse::<Config>();
        let mut config = config.context("it must be postgres://USER@HOST/NAME or sqlite://PATH")?;
        let is_private = ca_file.is_none() && is_on_this_machine(&config);
        let mode = mode.unwrap_or(if is_private { SslMode::Disable } else { SslMode::Require });
        config.ssl_mode(mode).connect_timeout(Duration::from_secs(3));
        // A standby would answer with rights that are out of date.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        // So that a connection that the network has dropped is noticed within seconds.
        config.keepalives_idle(Duration::from_secs(5)).keepalives_interval(Duration::from_secs(1));
        config.keepalives_retries(5).tcp_user_timeout(Duration::from_secs(20));
        if config.get_application_name().is_none() {
            config.application_name("loregate");
        }
        let tls = tls::client(ca_file.as_deref(), mode != SslMode::Disable);
        Ok(Self { config, tls: MakeRustlsConnect::new(tls.context("`sslrootcert`")?) })
    }

    /// Whether it may be reached over a network without TLS.
    pub fn is_exposed(&self) -> bool {
        self.config.get_ssl_mode() != SslMode::Require && !is_on_this_machine(&self.config)
    }
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => tls::is_loopback(name),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_beyond_this_machine_unless_the_url_says_otherwise() {
        for (rest, mode) in [
            ("127.0.0.1/lore", SslMode::Disable),
            ("[::1]:5433/lore", SslMode::Disable),
            ("%2Frun%2Fpostgresql/lore", SslMode::Disable),
            ("localhost/lore?sslmode=verify-full", SslMode::Require),
            ("db.example/lore", SslMode::Require),
            ("localhost,db.example/lore", SslMode::Require),
            ("/lore?hostaddr=192.0.2.1", SslMode::Require),
            ("db.example/lore?application_name=a&sslmode=disable", SslMode::Disable),
        ] {
            let server = Server::at(&format!("postgres://ada:se?ret@{rest}")).unwrap();
            assert_eq!(server.config.get_ssl_mode(), mode, "{rest}");
        }
    }
}
