//! Images, which anyone with the URL can see.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF";
const AVIF: &[u8] = b"\0\0\0\x18ftypavif\0\0\0\0avifmif1";

#[test]
fn an_image_is_known_by_its_bytes_and_served_so_that_it_cannot_run() {
    let gateway = Gateway::new();
    gateway.home.run("tenant create acme");
    let world = World::in_tenant(&gateway, "acme");
    let by_tool = world.owner.call("get_image_upload_ticket", json!({})).data();
    assert_eq!(keys(&by_tool), "exp max_bytes ticket upload_url");
    let all = "exp issued_to max_bytes prefix ticket upload_url uses";
    assert_eq!(keys(&image_ticket(&world.owner)), all);
    let reader = world.mint(json!({ "scope": "read" })).1;
    assert_eq!(reader.api().send("POST", "/media/ticket", "").status, 403);

    let svg = "<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>";
    let claiming = uploader(&by_tool).with("content-type", "image/png");
    assert_bare(claiming.send("POST", "", svg), 415, "unsupported_type");
    let stored = claiming.send("POST", "", format!("{WEBP}{svg}"));
    assert_eq!((stored.status, &*keys(&stored.json)), (201, "bytes etag key type url"));
    assert!(text(&stored.json["key"]).starts_with(&format!("u/{}/", world.id)));
    let served = fetch(&stored.json["url"]);
    assert_eq!(served.text, format!("{WEBP}{svg}"));
    assert_eq!(served.header("content-type"), "image/webp");
    assert_eq!(served.header("x-content-type-options"), "nosniff");
    assert_eq!(served.header("content-security-policy"), "sandbox; default-src 'none'");
    let in_another_tenant = text(&stored.json["url"]).replace("/t/acme", "");
    assert_bare(fetch(&json!(in_another_tenant)), 404, "not_found");

    for (bytes, format) in [(PNG, "image/png"), (JPEG, "image/jpeg"), (AVIF, "image/avif")] {
        assert_eq!(upload(&image_ticket(&world.owner), bytes).ok()["type"], format);
    }
}

#[test]
fn an_image_takes_the_key_asked_for_if_that_is_plain_and_free() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let [first, second] = [(); 2].map(|()| image_ticket(&world.owner));
    let prefix = text(&first["prefix"]);
    let named = |ticket, key: &str| uploader(ticket).with("x-key", key).send("POST", "", WEBP);
    let of_length = |length: usize| "a".repeat(length - prefix.len() - 5) + ".webp";
    for name in ["A.webp", "a b.webp", "a//b.webp", "../a.webp", "a.png", "a", &of_length(201)] {
        assert_bare(named(&first, &format!("{prefix}{name}")), 400, "bad_key");
    }
    assert_bare(named(&first, &format!("u/{}/a.webp", uuid::Uuid::new_v4())), 400, "bad_key");

    let key = format!("{prefix}maps/bay_1-a.webp");
    let stored = named(&first, &key);
    assert_eq!((&stored.ok()["key"], &*fetch(&stored.json["url"]).text), (&json!(key), WEBP));
    assert_bare(named(&second, &key), 409, "exists");
    named(&second, &format!("{prefix}{}", of_length(200))).ok();
}

#[test]
fn an_image_is_removed_by_its_uploader_or_the_owner_and_elements_keep_its_url() {
    let gateway = Gateway::new();
    let (world, other) = (World::new(&gateway), World::new(&gateway));
    let (guest, keeper) = (world.seat("guest").mcp, world.seat("co_builder").mcp);
    let ask = |caller: &Client, image: &Value| {
        caller.api().post("/media/remove-ticket", json!({ "key": image["key"] }))
    };
    for (remover, referenced) in [(&guest, 1), (&world.owner, 2)] {
        let image = upload(&image_ticket(&guest), WEBP).json;
        let pictured = json!({ "name": "Chest", "image_url": image["url"] });
        let [chest, _] = [&guest, &world.owner].map(|it| it.create("object", pictured.clone()));
        assert_code(ask(&keeper, &image), 403, "permission_error");
        assert_code(ask(&other.owner, &image), 404, "not_found");

        let ticket = ask(remover, &image).ok().clone();
        assert_eq!(keys(&ticket), "exp key referenced remove_url ticket");
        assert_eq!(
            (&ticket["referenced"], &*fetch(&image["url"]).text),
            (&json!(referenced), WEBP)
        );
        let remover = Client::new(text(&ticket["remove_url"])).bearer(&text(&ticket["ticket"]));
        let removed = remover.send("POST", "", "");
        assert_eq!(keys(removed.ok()), "bytes cache removed");
        assert_bare(remover.send("POST", "", ""), 401, "ticket_used");
        assert_bare(fetch(&image["url"]), 404, "not_found");
        assert_eq!(guest.read("object", &chest).data()["image_url"], image["url"]);
    }
}
