//! `doctor`: what is wrong with an installation, or may go wrong.

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc};

use anyhow::{Context as _, bail, ensure};
use serde::Serialize;
use uuid::Uuid;

use super::{Common, interruptible, upstreams};
use crate::{
    audit,
    clock::Time,
    identity::tenants,
    keyring::folder,
    server::{Gateway, Home, backup, layout, moving, policy_files, replicas, rotation},
    services::upstream::Upstream,
    store::{Db, Inspection, Location},
    tls,
};

/// Envelopes, nonces and leases all allow for more than this.
const CLOCK_SECONDS: i64 = 5;
const FREE_MEBIBYTES: u64 = 256;

#[derive(Serialize)]
struct Row {
    check: String,
    state: State,
    detail: String,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ok,
    Warning,
    Fault,
}

/// An error is a fault.
type Finding = anyhow::Result<(State, String)>;

#[derive(Default)]
struct Report(Vec<Row>);

pub(super) async fn run(common: &Common) -> anyhow::Result<()> {
    let mut report = Report::default();
    match common.open().await {
        Ok(context) => report.examine(context.home).await?,
        Err(fault) => report.add("database", Err(fault)),
    }
    common.out().show(&report.0)?;
    let faults = report.0.iter().filter(|row| row.state == State::Fault).count();
    ensure!(faults == 0, "{faults} fault(s) need mending, as shown above");
    Ok(())
}

impl Report {
    fn add(&mut self, check: &str, finding: Finding) {
        let (state, detail) = finding.unwrap_or_else(|fault| (State::Fault, format!("{fault:#}")));
        self.0.push(Row { check: check.into(), state, detail });
    }

    async fn examine(&mut self, home: Home) -> anyhow::Result<()> {
        self.add("database", database(&home).await);
        self.add("disk", disk(&home));
        self.add("key ring", key_ring(&home).await);
        self.add("audit trail", trail(&home).await);
        let gateway = match Gateway::new(home) {
            Ok(gateway) => gateway,
            Err(fault) => {
                self.add("settings", Err(fault));
                return Ok(());
            }
        };
        self.add("settings", settings(&gateway));
        self.add("policies", policies(&gateway).await);
        self.add("files", files(&gateway).await);
        self.add("replicas", replicas(&gateway).await);
        let asked = async {
            for upstream in gateway.wiring().upstreams() {
                let (tenant, name) = (&upstream.settings().tenant, &upstream.settings().name);
                self.add(&format!("upstream {tenant}/{name}"), reach(&gateway, upstream).await);
            }
            Ok(())
        };
        let asked = interruptible(asked).await;
        gateway.stop().await.and(asked)
    }
}

fn fine(detail: impl Into<String>) -> Finding {
    Ok((State::Ok, detail.into()))
}

fn warning(detail: impl Into<String>) -> Finding {
    Ok((State::Warning, detail.into()))
}

async fn database(home: &Home) -> Finding {
    let inspect = |db: &mut Db| db.inspect().map(|found| (found, Time::now()));
    let (Inspection { engine, now, faults }, here) = home.store.scan(inspect).await?;
    ensure!(faults.is_empty(), "{engine}: {}", faults.join("; "));
    let apart = now.map_or(0, |now| now.since(here).as_secs().abs());
    ensure!(apart < CLOCK_SECONDS, "its clock and this machine's are {apart} s apart");
    match home.store.location() {
        Location::Postgres(server) if server.is_exposed() => {
            warning(format!("{engine}, over a network without TLS. See `sslmode`"))
        }
        _ if home.store.scan(backup::is_unused).await? => {
            warning(format!("{engine}, holding nothing. Are --home and --database-url right?"))
        }
        _ => fine(engine),
    }
}

fn disk(home: &Home) -> Finding {
    let folder = match home.store.location() {
        Location::Sqlite(file) => file.clone(),
        Location::Postgres(_) => home.path.join(layout::DATA),
    };
    let disk = rustix::fs::statvfs(&folder)?;
    match disk.f_bavail.saturating_mul(disk.f_frsize) >> 20 {
        free @ ..FREE_MEBIBYTES => {
            warning(format!("only {free} MiB free for {}", folder.display()))
        }
        free => fine(format!("{free} MiB free")),
    }
}

async fn key_ring(home: &Home) -> Finding {
    let (ring, stage, (newest, _)) = (home.ring.clone(), home.ring.stage(), home.ring.newest());
    for file in (1..=newest).flat_map(|number| folder::files(ring.folder(), number)) {
        // Kubernetes gives a mounted secret to the pod's group.
        let is_private = fs::metadata(&file)?.permissions().mode() & 0o027 == 0;
        ensure!(is_private, "others can use {}. Run `chmod 600` on it", file.display());
    }
    let lagging = home.store.scan(move |db| rotation::lagging(db, &ring)).await?;
    let left = home.path.join(layout::FIRST_START);
    if !lagging.is_empty() {
        warning(format!("{} hold other keys", lagging.join(" and ")))
    } else if stage.in_force < newest {
        warning(format!("generation {newest} awaits `keyring rotate`"))
    } else if stage.oldest < stage.in_force {
        warning("earlier keys await `keyring retire`")
    } else if left.exists() {
        warning(format!("{} holds secrets. Delete it", left.display()))
    } else {
        fine(format!("generation {newest}"))
    }
}

async fn trail(home: &Home) -> Finding {
    let ring = home.ring.clone();
    let check = move |db: &mut Db| {
        for (tenant, _) in tenants::list(db)? {
            audit::check_edges(db, &ring, &tenant).with_context(|| format!("`{tenant}`"))?;
        }
        fine("its checkpoints are genuine. `audit verify` reads every record")
    };
    home.store.scan(check).await
}

fn settings(gateway: &Gateway) -> Finding {
    let server = &gateway.wiring().config.server;
    server.tls.iter().try_for_each(|it| tls::server(&it.certificate, &it.key).map(drop))?;
    let is_bare = server.tls.is_none() && server.trusted_proxies.is_empty();
    let listen = moving::variable("LOREGATE_LISTEN").map_or(Ok(server.listen), |it| it.parse())?;
    match is_bare && !listen.ip().is_loopback() {
        true => warning(format!("{listen} has no `tls`, and no `trusted_proxies`")),
        false => fine(gateway.home.config_file().display().to_string()),
    }
}

async fn policies(gateway: &Gateway) -> Finding {
    let files = policy_files::list(gateway, None)?.policies;
    for path in files.keys() {
        policy_files::install(gateway, path).await?;
    }
    fine(format!("{} file(s). `policy check` holds them against the upstreams", files.len()))
}

async fn files(gateway: &Gateway) -> Finding {
    let trial = Uuid::new_v4();
    let put = || gateway.shelf.put(trial, "trial".into());
    let (_, is_overwritten) = (put().await?, put().await?);
    gateway.shelf.delete(trial).await?;
    ensure!(!is_overwritten, "the bucket ignores If-None-Match, so a ticket could work twice");
    fine("can be written and deleted")
}

async fn replicas(gateway: &Gateway) -> Finding {
    let all = gateway.home.store.scan(|db| replicas::live(db, Time::now())).await?;
    let names = Vec::from_iter(all.iter().map(|it| format!("{} ({})", it.name, it.version)));
    let names = names.join(", ");
    let Some((first, others)) = all.split_first() else { return fine("none is serving") };
    if others.iter().any(|it| it.policies != first.policies) {
        bail!("they have different policy files: {names}")
    } else if others.iter().any(|it| it.files != first.files) {
        warning(format!("each keeps uploaded files to itself. Give them one `[files]`: {names}"))
    } else if others.iter().any(|it| it.version != first.version) {
        warning(names)
    } else {
        fine(names)
    }
}

async fn reach(gateway: &Gateway, upstream: &Arc<Upstream>) -> Finding {
    let (tools, settings) = (upstreams::tools(upstream).await?.len(), upstream.settings());
    match policy_files::path(gateway, &settings.tenant, settings.name.as_str()).exists() {
        true => fine(format!("{tools} tool(s)")),
        false => warning("it has no policy, so nothing is allowed. See `policy init`"),
    }
}
