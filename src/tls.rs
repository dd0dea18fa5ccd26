//! TLS settings from PEM files, for the connections that the gateway makes and those it takes.

use std::{
    net::IpAddr,
    path::Path,
    sync::{Arc, LazyLock},
};

use anyhow::{Context, ensure};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::files::read_text;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// Trusts the certificates in `ca_file`, or else the system's, which are read only if `is_used`.
pub fn client(ca_file: Option<&Path>, is_used: bool) -> anyhow::Result<ClientConfig> {
    let roots = match ca_file {
        Some(file) => {
            let mut roots = RootCertStore::empty();
            let added = certificates(file)?.into_iter().try_for_each(|it| roots.add(it));
            added.with_context(|| file.display().to_string())?;
            Arc::new(roots)
        }
        None if is_used => SYSTEM_ROOTS.clone(),
        None => Arc::new(RootCertStore::empty()),
    };
    let config = ClientConfig::builder_with_provider(default_provider().into());
    Ok(config
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

pub fn server(certificate_file: &Path, key_file: &Path) -> anyhow::Result<ServerConfig> {
    let key = PrivateKeyDer::from_pem_slice(read_text(key_file)?.as_bytes());
    let key = key.ok().with_context(|| format!("{} holds no PEM key", key_file.display()))?;
    let config = ServerConfig::builder_with_provider(default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
    config.with_single_cert(certificates(certificate_file)?, key).with_context(|| {
        format!("{} does not go with {}", key_file.display(), certificate_file.display())
    })
}

/// Whether a host's name or address is this machine's own, so that nothing lies between.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read_text(file)?.as_bytes()).collect();
    let all = all.with_context(|| file.display().to_string())?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(all)
}
