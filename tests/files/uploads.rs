//! Tickets, the bytes that they let in, and quotas.

use std::{
    io::{BufRead, BufReader, Cursor, Write},
    net::TcpStream,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use loregate::{
    clock::Time,
    identity::Tenant,
    keyring::KeyRing,
    services::worlds::media::ticket::{Purpose, Ticket},
};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::*;

fn zip(names: &[&str]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(b"{}").unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A bundle whose directory says `bytes` at this offset of its one entry.
fn zip_claiming(offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut zip = zip(&["world.json"]);
    let entry = zip.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    zip[entry + offset..][..bytes.len()].copy_from_slice(bytes);
    zip
}

/// Sends the headers of an upload and no body, and gives the lines of the answer as they come.
fn begin(gateway: &Gateway, ticket: &Value, headers: &str) -> impl Iterator<Item = String> + use<> {
    let (address, ticket) = (gateway.server.address(), text(&ticket["ticket"]));
    let mut socket = TcpStream::connect(address).unwrap();
    let head = format!("Host: {address}\r\nAuthorization: Bearer {ticket}\r\n{headers}");
    write!(socket, "POST /media/upload HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n").unwrap();
    BufReader::new(socket).lines().map(Result::unwrap)
}

#[test]
fn a_ticket_is_refused_for_a_bad_name_kind_size_or_label() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let files = Files::of(&world.owner, &chest(&world.owner));
    let ask = |changes| {
        let good = json!({ "name": "a.txt", "kind": "txt", "size": 1 });
        files.api.post(&files.path, merged(good, changes))
    };
    for (changes, param) in [
        (json!({ "name": "a.pdf" }), "name"),
        (json!({ "name": "txt" }), "name"),
        (json!({ "name": "a\r\n.txt" }), "name"),
        (json!({ "name": "é".repeat(252) + ".txt" }), "name"),
        (json!({ "name": "a.html", "kind": "html" }), "kind"),
        (json!({ "name": "a.png", "kind": "png" }), "kind"),
        (json!({ "size": 0 }), "size"),
        (json!({ "label": "é".repeat(81) }), "label"),
    ] {
        let reply = ask(changes);
        assert_eq!((reply.status, &reply.json["error"]["param"]), (422, &json!(param)));
    }
    assert_code(ask(json!({ "size": 26_214_401 })), 413, "file_too_large");
    let name = "é".repeat(251) + ".YML";
    ask(json!({ "name": name, "kind": "yaml", "size": 26_214_400, "label": "é".repeat(80) })).ok();
}

#[test]
fn a_refused_upload_says_why_and_leaves_its_ticket_unspent() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let files = Files::of(&world.owner, &chest(&world.owner));
    let ticket = files.ticket("a.txt", 1).ok().clone();
    let sender = uploader(&ticket);
    assert_bare(sender.with("authorization", "").send("POST", "", "x"), 401, "ticket_required");
    assert_bare(sender.bearer(&world.key).send("POST", "", "x"), 401, "ticket_invalid");
    assert_bare(sender.send("PUT", "", "x"), 405, "method_not_allowed");
    assert_bare(upload(&ticket, ""), 400, "empty_body");
    let status = |header| {
        let lines = Vec::from_iter(begin(&gateway, &ticket, header));
        format!("{} {}", &lines[0][9..12], lines.last().unwrap())
    };
    assert_eq!(status("Transfer-Encoding: chunked"), r#"411 {"error":"content_length_required"}"#);
    assert_eq!(status("Content-Length: 26214401"), r#"413 {"error":"too_large"}"#);

    let folder = gateway.home.path().join("data/files");
    std::fs::remove_dir(&folder).unwrap();
    std::fs::write(&folder, "in the way").unwrap();
    assert_bare(upload(&ticket, "x"), 502, "write_failed");
    std::fs::remove_file(&folder).unwrap();
    upload(&ticket, vec![b'x'; 3 << 20]).ok();

    let cut_in_a_character = "語".repeat(3000).into_bytes();
    let zips = vec![
        b"PK".to_vec(),
        zip(&["notes.txt"]),
        zip(&["world.json", "../a"]),
        zip(&["world.json", "a\\..\\..\\b"]),
        zip(&["world.json", "/a"]),
        zip(&["world.json", "C:\\a"]),
        // The flag for encryption, and the unpacked size.
        zip_claiming(8, &[1]),
        zip_claiming(24, &262_144_001u32.to_le_bytes()),
    ];
    for (name, bad, good) in [
        ("a.pdf", vec![b" %PDF-".to_vec()], b"%PDF-".to_vec()),
        ("a.txt", vec![b"a\0".into(), b"\xff".into(), b"\xe8\xaa".into()], cut_in_a_character),
        ("a.zip", zips, zip(&["tide/world.json", "tide/elements/law/a.json"])),
    ] {
        let ticket = files.ticket(name, 1).ok().clone();
        for bytes in bad {
            assert_bare(upload(&ticket, bytes), 415, "unsupported_type");
        }
        upload(&ticket, good).ok();
    }
}

#[test]
fn a_ticket_works_once_even_in_parallel() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let files = Files::of(&world.owner, &chest(&world.owner));
    let (file, image) = (files.ticket("a.txt", 1).ok().clone(), image_ticket(&world.owner));
    let replies = at_once(8, |number| upload(&file, number.to_string()));
    let winners = Vec::from_iter((0..8).filter(|&number| replies[number].status == 201));
    assert_eq!(winners.len(), 1);
    let link = files.link(&text(&file["file_id"]));
    assert_eq!(fetch(&link.ok()["url"]).text, winners[0].to_string());
    assert_bare(upload(&file, "x"), 409, "exists");

    let replies = at_once(8, |_| upload(&image, WEBP));
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    assert_bare(upload(&image, WEBP), 401, "ticket_used");
    files.remove(&text(&file["file_id"])).ok();
    assert_bare(upload(&file, "x"), 401, "ticket_invalid");
}

#[test]
fn one_accounts_stalled_uploads_do_not_stop_anothers() {
    let gateway = Gateway::new();
    let (world, other) = (World::new(&gateway), World::new(&gateway));
    let waiting = "Content-Length: 16\r\nExpect: 100-continue";
    let tickets = [(); 16].map(|()| image_ticket(&world.owner));
    let mut stalled = tickets.each_ref().map(|ticket| {
        let mut answer = begin(&gateway, ticket, waiting);
        (answer.next().unwrap()[9..12].to_owned(), Some(answer))
    });
    let statuses = stalled.each_ref().map(|(status, _)| &**status);
    assert_eq!(statuses[..], [["100"; 8], ["503"; 8]].concat());
    upload(&image_ticket(&other.owner), WEBP).ok();

    stalled[0].1 = None;
    eventually("hanging up frees the ticket", || upload(&tickets[0], WEBP).is_ok().then_some(()));
}

#[test]
fn a_ticket_or_link_ends_with_its_time_or_its_key_and_serves_one_purpose() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    gateway.home.run("tenant create acme");
    let (key, caller) = world.mint(json!({}));
    let files = Files::of(&caller.pin(PIN), &chest(&world.owner));
    let (file, before) = (files.add("a.txt", "gold"), Time::now().seconds());
    let (ticket, link) = (files.ticket("b.txt", 1).json, files.link(&file).json);
    let (for_upload, url) = (text(&ticket["ticket"]), text(&link["url"]));
    let (path, for_download) = url.rsplit_once('/').unwrap();
    for (given, life) in [(&ticket, 600), (&link, 300)] {
        let issued = given["exp"].as_i64().unwrap() - life;
        assert!((before..=Time::now().seconds()).contains(&issued));
    }
    let send = |token: &str| uploader(&ticket).bearer(token).send("POST", "", "x");
    let get = |token: &str| fetch(&json!(format!("{path}/{token}")));

    let (ring, tenant) =
        (KeyRing::open(&gateway.home.path().join("keys")).unwrap(), Tenant::default_tenant());
    let aged = |purpose, token| {
        let read = Ticket::check(&ring, &tenant, purpose, token).ok().unwrap();
        Ticket { expires_at: Time::now(), ..read }.sign(&ring, &tenant, purpose)
    };
    assert_bare(send(&aged(Purpose::Upload, &for_upload)), 401, "ticket_expired");
    assert_bare(get(&aged(Purpose::Download, for_download)), 401, "ticket_expired");

    let mut prolonged = BASE64.decode(for_download).unwrap();
    prolonged[33] ^= 1;
    for refused in [
        get(&BASE64.encode(prolonged)),
        get(&for_upload),
        send(for_download),
        uploader(&ticket).at("/media/remove").send("POST", "", ""),
        uploader(&ticket).at("/t/acme/media/upload").send("POST", "", "x"),
    ] {
        assert_bare(refused, 401, "ticket_invalid");
    }

    assert_eq!(get(for_download).text, "gold");
    world.account.delete(&world.path(&format!("/keys/{key}"))).ok();
    assert_bare(get(for_download), 401, "ticket_invalid");
    assert_bare(send(&for_upload), 401, "ticket_invalid");
}

#[test]
fn a_worlds_files_and_an_accounts_images_stop_at_their_quotas() {
    let gateway = Gateway::new();
    let (world, other) = (World::new(&gateway), World::new(&gateway));
    let (files, seat) = (Files::of(&world.owner, &chest(&world.owner)), world.seat("guest").mcp);
    let big = files.add("a.txt", "x");
    upload(&image_ticket(&seat), WEBP).ok();
    gateway.home.sql(
        "UPDATE uploads SET size = CASE WHEN element IS NULL THEN 1073741808 ELSE 262143990 END",
    );

    assert_code(files.ticket("b.txt", 11), 403, "files_full");
    let [first, second] = [(); 2].map(|()| files.ticket("b.txt", 10).ok().clone());
    assert_eq!(first["max_bytes"], 10);
    assert_bare(upload(&first, "x".repeat(11)), 413, "too_large");
    upload(&first, "x".repeat(10)).ok();
    assert_bare(upload(&second, "x"), 403, "files_full");
    Files::of(&other.owner, &chest(&other.owner)).add("a.txt", "x");
    files.remove(&big).ok();
    upload(&second, "x").ok();

    let last = image_ticket(&world.owner);
    assert_eq!(last["max_bytes"], WEBP.len());
    upload(&last, WEBP).ok();
    for caller in [&world.owner, &seat] {
        assert_code(caller.api().send("POST", "/media/ticket", ""), 403, "storage_full");
    }
    assert_eq!(image_ticket(&other.owner)["max_bytes"], 15_728_640);
}

#[test]
fn a_world_gets_200_tickets_a_day_for_files_and_as_many_for_images() {
    let gateway = Gateway::new();
    let (world, other) = (World::new(&gateway), World::new(&gateway));
    let files = Files::of(&world.owner, &chest(&world.owner));
    files.ticket("a.txt", 1).ok();
    gateway.home.sql(
        "WITH RECURSIVE copies (n) AS (SELECT 1 UNION SELECT n + 1 FROM copies WHERE n < 198)
         INSERT INTO tickets_issued SELECT tickets_issued.* FROM tickets_issued, copies",
    );
    files.remove(&files.add("a.txt", "x")).ok();
    let refused = files.ticket("a.txt", 1);
    assert!((86_000..=86_401).contains(&refused.header("retry-after").parse().unwrap()));
    assert_code(refused, 429, "quota_exceeded");
    image_ticket(&world.owner);

    gateway.home.sql("UPDATE tickets_issued SET is_file = 0");
    assert_code(files.api.send("POST", "/media/ticket", ""), 429, "quota_exceeded");
    image_ticket(&other.owner);
    gateway.home.sql("UPDATE tickets_issued SET issued_at = 0");
    image_ticket(&world.owner);
}
