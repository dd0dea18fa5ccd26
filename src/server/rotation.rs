//! Putting a new generation of the key ring into force, while replicas go on serving.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::{Home, home::record, replicas};
use crate::{
    audit,
    clock::Time,
    gate::tasks,
    identity::{ring, tenants},
    keyring::{KeyRing, Stage, folder},
    services::{dnd, worlds},
    store::Db,
};

/// For replicas that share this folder to notice new files.
const NOTICING: Duration = Duration::from_secs(5);

/// Makes a generation, unless one is waiting, and puts it into force once every replica holds it.
pub async fn rotate(home: &Home) -> anyhow::Result<Stage> {
    let keys = home.ring.clone();
    if keys.newest().0 == keys.stage().in_force {
        folder::add(keys.folder()).context(
            "no new keys are waiting, and none can be made here. Run `keyring add` on a copy of \
             the folder, and bring its files",
        )?;
        home.store.scan(move |db| ring::follow(db, &keys)).await?;
    }
    let start = Instant::now();
    while start.elapsed() < NOTICING {
        let keys = home.ring.clone();
        if home.store.scan(move |db| lagging(db, &keys)).await?.is_empty() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let keys = home.ring.clone();
    let put_into_force = move |db: &mut Db| {
        let (lagging, before, (newest, _)) = (lagging(db, &keys)?, keys.stage(), keys.newest());
        ensure!(
            lagging.is_empty(),
            "generation {newest} is not in force yet. Copy the files *.{newest}.key from {} to the \
             `keys/` of {}, and run this again",
            keys.folder().display(),
            lagging.join(" and ")
        );
        move_on(db, &keys, before, Stage { in_force: newest, ..before })?;
        record_everywhere(db, &keys, "keyring rotate", &format!("generation {newest}"))?;
        Ok(keys.stage())
    };
    home.store.write(put_into_force).await
}

/// Stops honouring what callers hold from generations before the one in force.
pub async fn retire(home: &Home) -> anyhow::Result<Stage> {
    let keys = home.ring.clone();
    let retire = move |db: &mut Db| {
        let before @ Stage { in_force, oldest } = keys.stage();
        ensure!(oldest < in_force, "no earlier keys are honoured. See `loregate keyring rotate`");
        move_on(db, &keys, before, Stage { in_force, oldest: in_force })?;
        record_everywhere(db, &keys, "keyring retire", &format!("before generation {in_force}"))?;
        Ok(keys.stage())
    };
    home.store.write(retire).await
}

/// The replicas whose keys are not this process's.
pub fn lagging(db: &mut Db, keys: &KeyRing) -> anyhow::Result<Vec<String>> {
    let (replicas, (_, newest)) = (replicas::live(db, Time::now())?, keys.newest());
    Ok(replicas.into_iter().filter(|it| it.keys != newest.fingerprint).map(|it| it.name).collect())
}

/// Brings a database whose rows were stored at the stage `from` to the stage `to`.
pub(super) fn move_on(db: &mut Db, keys: &KeyRing, from: Stage, to: Stage) -> anyhow::Result<()> {
    let generation = |at: Stage| keys.generation(at.in_force).context("a generation is missing");
    let (before, after) = (generation(from)?, generation(to)?);
    ring::save(db, to, &after)?;
    ring::follow(db, keys)?;
    if from.in_force < to.in_force {
        let digests = [&ring::DIGESTS[..], &[worlds::DIGESTS]].concat();
        let sealed = [ring::SEALED, dnd::SEALED, tasks::SEALED];
        ring::renew(db, keys, (from.in_force, to.in_force), &digests, &sealed)?;
        for (tenant, _) in tenants::list(db)? {
            audit::sign_again(db, keys, &tenant, &before.public)?;
        }
    }
    Ok(())
}

/// After a rotation, this also makes each chain's first link under the new keys.
pub(super) fn record_everywhere(
    db: &mut Db,
    keys: &KeyRing,
    operation: &str,
    subject: &str,
) -> anyhow::Result<()> {
    let all = tenants::list(db)?;
    all.iter().try_for_each(|(tenant, _)| record(db, keys, tenant, operation, subject))
}
