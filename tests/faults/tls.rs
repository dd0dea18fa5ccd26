//! TLS between the gateway and PostgreSQL.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{
    cluster::home_on,
    database::{self, Postgres, Shutdown},
};
use crate::support::*;

const ADDRESS: &str = "127.0.0.1";
const ON_TCP: &str = "listen_addresses=127.0.0.1";
/// Loregate verifies in both, where libpq's `require` would not check the name.
const MODES: [&str; 2] = ["require", "verify-full"];

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// It takes plain connections too, so only the gateway can be what insists on TLS.
fn serving_as(name: &str, authority: &Authority) -> Postgres {
    let (mut postgres, key) = (Postgres::new(), KeyPair::generate().unwrap());
    let params = CertificateParams::new([name.into()]).unwrap();
    postgres.write("server.crt", &params.signed_by(&key, authority).unwrap().pem());
    postgres.write("server.key", &key.serialize_pem());
    postgres.stop(Shutdown::Fast);
    postgres.start(&[ON_TCP, "ssl=on"]);
    postgres
}

fn point(home: &mut Home, postgres: &Postgres, query: &str) {
    home.database_url = Some(database::url(postgres.port) + query);
}

fn trusting(home: &Home, authority: &Authority, mode: &str) -> String {
    format!("?sslmode={mode}&sslrootcert={}", home.write("ca.pem", authority.pem()).display())
}

/// The different values of `ssl` among the connections of a gateway that is serving.
fn encryption(home: &Home, postgres: &Postgres) -> Vec<bool> {
    let mut admin = postgres.connect().unwrap();
    let mut seen = || {
        let sql = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                   WHERE client_addr IS NOT NULL";
        Vec::from_iter(admin.query(sql, &[]).unwrap().iter().map(|row| row.get::<_, bool>(0)))
    };
    eventually("earlier connections have ended", || seen().is_empty().then_some(()));
    let server = home.serve();
    assert_eq!(Client::new(&server.base).get("/readyz").status, 200);
    seen()
}

/// In either mode, and before anything is written.
fn assert_refused(postgres: &Postgres, query: impl Fn(&Home, &str) -> String, with: &str) {
    let mut home = home_on(None);
    for mode in MODES {
        let query = query(&home, mode);
        point(&mut home, postgres, &query);
        home.fails("tenant list", with);
    }
    let tables = "SELECT FROM pg_tables WHERE schemaname = 'public'";
    assert!(postgres.connect().unwrap().query(tables, &[]).unwrap().is_empty());
    // So it was not the server that was out of reach.
    point(&mut home, postgres, "?sslmode=disable");
    home.run("tenant list");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn the_url_says_whether_connections_are_encrypted() {
    let (ours, mut home) = (authority("ours"), home_on(None));
    let postgres = serving_as(ADDRESS, &ours);
    let [require, verify_full] = MODES.map(|mode| trusting(&home, &ours, mode));
    for (query, is_encrypted) in
        [(&*require, true), (&verify_full, true), ("?sslmode=disable", false), ("", false)]
    {
        point(&mut home, &postgres, query);
        assert_eq!(encryption(&home, &postgres), [is_encrypted], "`{query}`");
    }
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_certificate_from_another_authority_is_refused() {
    let (ours, postgres) = (authority("ours"), serving_as(ADDRESS, &authority("theirs")));
    assert_refused(&postgres, |home, mode| trusting(home, &ours, mode), "UnknownIssuer");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn with_no_authority_named_the_certificate_is_still_verified() {
    let postgres = serving_as(ADDRESS, &authority("unheard of"));
    assert_refused(&postgres, |_, mode| format!("?sslmode={mode}"), "certificate");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_certificate_for_another_name_is_refused() {
    let ours = authority("ours");
    let postgres = serving_as("db.example", &ours);
    assert_refused(&postgres, |home, mode| trusting(home, &ours, mode), "not valid for name");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_server_without_tls_is_refused() {
    let (ours, mut postgres) = (authority("ours"), Postgres::new());
    postgres.stop(Shutdown::Fast);
    postgres.start(&[ON_TCP]);
    assert_refused(&postgres, |home, mode| trusting(home, &ours, mode), "does not support TLS");
}
