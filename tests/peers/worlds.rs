//! OnlyWorlds' own Python client, and a real S3 server.

use super::*;
use crate::{
    files::{Files, WEBP, assert_bare, fetch, image_ticket, upload, uploader},
    transfer::import,
};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/onlyworlds/bin/python");
const WEED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/seaweedfs/bin/weed");

#[test]
#[ignore = "needs tests/peers/install"]
fn the_onlyworlds_client_runs_every_method_and_trades_folders_with_us() {
    let gateway = Gateway::new();
    let (home, world) = (&gateway.home, World::new(&gateway));
    let seat = world.seat("contributor");
    home.run(&format!("world set {} --proposals true", world.id));
    let run = |step: &str, world: &World| {
        let mut client = Command::new(CLIENT);
        client.env_clear().args(["-B", "worlds.py", step, &world.owner.api().url]).arg(home.path());
        client.envs([("OWNER_KEY", &*world.key), ("OWNER_PIN", PIN)]);
        output_of(client.envs([("SEAT_KEY", &seat.key), ("SEAT_PIN", &seat.pin)]));
    };
    run("methods", &world);
    run("push", &world);
    let copy = import(home, &world, &home.path().join("theirs"));
    home.run(&format!("world export {} {}", copy.id, home.path().join("ours").display()));
    run("compare", &copy);
}

/// A SeaweedFS on loopback that takes only these credentials, its S3 endpoint, and a client that
/// lists its one bucket.
fn seaweed(folder: &Home, credentials: &[(&str, String)]) -> (Process, String, Client) {
    let services = ["master", "volume", "filer", "s3"];
    let sockets = services.map(|_| [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    let ports = sockets.map(|pair| pair.map(|socket| socket.local_addr().unwrap().port()));
    let mut server = Command::new(WEED);
    server.env_clear().envs(credentials.to_vec()).current_dir(folder.path());
    server.stdout(Stdio::null()).stderr(Stdio::null()).arg("server");
    server.args(["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=."]);
    server.args(["-s3", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=16", "-volume.max=32"]);
    server.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
    for (service, [http, grpc]) in services.iter().zip(ports) {
        server.args([format!("-{service}.port={http}"), format!("-{service}.port.grpc={grpc}")]);
    }
    let server = Process(server.spawn().expect("run tests/peers/install first"));
    eventually("SeaweedFS listens", || TcpStream::connect(("127.0.0.1", ports[3][0])).ok());
    let filer = Client::new(format!("http://127.0.0.1:{}/buckets/lore/", ports[2][0]));
    filer.with("content-type", "").send("POST", "", "").ok();
    (server, format!("http://127.0.0.1:{}", ports[3][0]), filer.with("accept", "application/json"))
}

#[test]
#[ignore = "needs tests/peers/install"]
fn two_gateways_share_the_files_in_an_s3_bucket() {
    let credentials = [("AWS_ACCESS_KEY_ID", unique()), ("AWS_SECRET_ACCESS_KEY", unique())];
    let folder = Home::new();
    let (_weed, endpoint, bucket) = seaweed(&folder, &credentials);
    let objects = || bucket.get("").ok()["Entries"].as_array().map_or(0, Vec::len);
    let settings =
        format!("[files]\nbucket = 'lore'\nendpoint = '{endpoint}'\nregion = 'us-east-1'");
    let mut home = Home::with_config(&settings);
    home.variables.extend(credentials);
    let mut gateway = Gateway::on(home);
    let (world, second) = (World::new(&gateway), gateway.home.serve());
    let at_second = |url: &Value| json!(text(url).replace(&gateway.server.base, &second.base));

    let files = Files::of(&world.owner, &world.owner.create("object", json!({ "name": "Chest" })));
    let long = "0123456789".repeat(600_000);
    let file = files.add("long.txt", &long);
    assert!(fetch(&at_second(&files.link(&file).ok()["url"])).text == long);

    let ticket = image_ticket(&world.owner);
    let there = merged(ticket.clone(), json!({ "upload_url": at_second(&ticket["upload_url"]) }));
    let replies = at_once(8, |n| upload([&ticket, &there][n % 2], format!("{WEBP}{n}")));
    let winners = Vec::from_iter((0..8).filter(|&n| replies[n].status == 201));
    assert_eq!(winners.len(), 1, "{replies:?}");
    assert_eq!(fetch(&replies[winners[0]].json["url"]).text, format!("{WEBP}{}", winners[0]));
    assert_bare(upload(&there, WEBP), 401, "ticket_used");
    assert!(objects() == 2 && !gateway.home.path().join("data/files").exists());

    files.remove(&file).ok();
    let _third = gateway.home.serve();
    eventually("the bytes are swept", || (objects() == 1).then_some(()));

    gateway.home.variables.push(("AWS_SECRET_ACCESS_KEY", unique()));
    let (locked_out, ticket) = (gateway.home.serve(), image_ticket(&world.owner));
    let mut sender = uploader(&ticket);
    sender.url = sender.url.replace(&gateway.server.base, &locked_out.base);
    assert_bare(sender.send("POST", "", WEBP), 502, "write_failed");
    upload(&ticket, WEBP).ok();
}
