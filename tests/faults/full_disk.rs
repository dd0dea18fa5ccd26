//! SQLite on a small disk, which is mounted where only the gateway's process sees it.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::Signal;

use super::{cluster::home_on, database::signal, rig::*};
use crate::support::*;

const SCRIPT: &str = r#"set -e; cd "$LOREGATE_HOME"; mv data before; mkdir data
    mount -t tmpfs -o size=16m tmpfs data; cp -R before/. data; exec "$0" "$@""#;
/// Enough for a few writes, so that the disk runs out in the middle of one.
const ROOM_LEFT: u64 = 200_000;

/// Gives the server, its origin, and its `data` folder as it can be reached from here.
fn serve_on_a_small_disk(home: &Home) -> (Process, String, PathBuf) {
    let (serve, log) = (home.command("serve --listen 127.0.0.1:0"), home.path().join("log"));
    let mut command = Command::new("unshare");
    command.env_clear().envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(["-rm", "sh", "-c", SCRIPT]).arg(serve.get_program()).args(serve.get_args());
    let mut server = Process(command.stderr(File::create(&log).unwrap()).spawn().unwrap());
    let origin = eventually("the gateway starts", || {
        let has_stopped = server.0.try_wait().unwrap().is_some();
        let log = fs::read_to_string(&log).unwrap();
        assert!(!has_stopped, "it stopped: {log}");
        Some(log.split_once("serving at ")?.1.split_once(' ')?.0.to_owned())
    });
    let data = format!("/proc/{}/root{}/data", server.0.id(), home.path().display());
    (server, origin, data.into())
}

fn fill(filler: &Path) {
    let mut file = File::create(filler).unwrap();
    // Bounded, so that a mistake cannot fill a real disk.
    let full = io::copy(&mut io::repeat(0).take(32 << 20), &mut file).unwrap_err();
    assert_eq!(full.kind(), ErrorKind::StorageFull);
    file.set_len(file.metadata().unwrap().len() - ROOM_LEFT).unwrap();
}

/// Counts up until a write is refused.
#[track_caller]
fn first_refused(first: usize, write: impl Fn(usize) -> Reply) -> usize {
    let mut replies = (first..500).map(|number| (number, write(number)));
    let refused = quickly("running out", || replies.find(|(_, reply)| !reply.is_ok()));
    let (number, reply) = refused.expect("the disk runs out");
    assert_retryable(&reply);
    number
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_means_refusals_until_there_is_room() {
    let mut gateway = Gateway::on(home_on(None));
    let (world, table) = (World::new(&gateway), Table::new(&gateway));
    assert!(gateway.server.process.terminate());
    let (server, origin, data) = serve_on_a_small_disk(&gateway.home);
    let owner = Client::new(format!("{origin}/mcp")).key(&world.key).pin(PIN);
    let table = Table { client: Client::new(format!("{origin}/dnd/mcp")), ..table };
    let name = |number: usize| format!("pebble {number:03}");
    let roll = |revision: usize| {
        let roll = json!({
            "campaign_id": table.id, "expression": "1d20", "idempotency_key": name(revision),
            "expected_campaign_revision": revision,
        });
        table.call(DM, "dnd_dice_roll", roll)
    };
    create(&owner, &name(0)).ok();

    fill(&data.join("filler"));
    let refused = first_refused(1, |number| create(&owner, &name(number)));
    // A smaller write may still fit where that one did not.
    let revision = first_refused(2, roll);
    quickly("becoming unready", || until_readyz_is(503, &owner));

    fs::remove_file(data.join("filler")).unwrap();
    quickly("becoming ready", || until_readyz_is(200, &owner));
    assert_eq!(created(&owner), Vec::from_iter((0..refused).map(name)));
    assert_eq!(table.revision(), revision);
    assert_eq!(create(&owner, &name(refused)).header("idempotent-replay"), "");
    assert_eq!(created(&owner), Vec::from_iter((0..=refused).map(name)));
    assert_eq!(roll(revision).data()["campaign_revision"], revision + 1);

    // The disk ends with the process, so the commands get a copy, as a crash would leave it.
    signal(&server.0, Signal::STOP);
    for file in ["loregate.db", "loregate.db-wal"] {
        fs::copy(data.join(file), gateway.home.path().join("data").join(file)).unwrap();
    }
    gateway.home.run("audit verify");
    let is_a_creation =
        |it: &&Value| it["operation"] == "create_element" && it["outcome"] == "allowed";
    assert_eq!(gateway.records().iter().filter(is_a_creation).count(), refused + 1);
}
