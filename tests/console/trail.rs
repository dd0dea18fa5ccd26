//! The audit view, held against the trail itself.

use loregate::{
    audit::{Entry, Outcome},
    policy::Standing,
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;

/// Some differ only in case, or hold what SQL's patterns and JSON make something of.
const REQUESTERS: [&str; 6] =
    ["user:ada", "user:ADA", "user:a_a", "user:%", "user:\\\"é", "user:x\",\"host\":\"rare"];

/// Adds records of the last two days. A few are far from any like them.
fn fill(home: &Home, records: usize, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    add_records(home, records, 2, |number, at| {
        let standing = Standing {
            requester: REQUESTERS.choose(&mut random).map(|it| (*it).into()),
            host: (number % 2500 == 7).then(|| "rare".into()),
            ..Standing::default()
        };
        let entry = Entry {
            at,
            service: "seeded",
            operation: ["get", "put", "list"].choose(&mut random).unwrap(),
            outcome: *[Outcome::Allowed, Outcome::Refused, Outcome::Failed]
                .choose(&mut random)
                .unwrap(),
            count: random.random_ratio(1, 50).then_some(40),
            standing: Some(&standing),
            ..Entry::default()
        };
        entry.seal().unwrap()
    });
}

/// The numbers of the records on all pages of a search.
fn found(browser: &Browser, mut query: String) -> Vec<i64> {
    let mut seqs = Vec::new();
    loop {
        let page = browser.page(&format!("/operator/audit{query}"));
        let links = page.split("<li><a href=\"/console/operator/audit/").skip(1);
        seqs.extend(links.map(|link| between(link, "", "\"").parse::<i64>().unwrap()));
        let Some((_, rest)) = page.split_once("rel=\"next\" href=\"") else { return seqs };
        query = unescaped(between(rest, "", "\""));
    }
}

fn query(filter: Fields) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    format!("?period=week&{}", query.extend_pairs(filter).finish())
}

fn charted(page: &str) -> [i64; 2] {
    ["key\"><b>", "of-refused\"><b>"]
        .map(|start| between(page, start, "<").replace(',', "").parse().unwrap())
}

#[test]
fn filters_and_the_chart_agree_with_the_trail_before_and_after_it_is_indexed() {
    let mut gateway = unlimited_gateway();
    let browser = operator(&gateway);
    fill(&gateway.home, 5300, 1);
    let records = gateway.records();
    let check = |browser: &Browser| {
        let by_requester = REQUESTERS
            .map(|it| vec![("requester", it), ("operation", "put"), ("outcome", "refused")]);
        let others = [
            vec![("host", "rare")],
            vec![("requester", "user:")],
            vec![("host", "rare"), ("operation", "get")],
        ];
        for filter in by_requester.into_iter().chain(others) {
            let having = |fields: usize| {
                let wanted = &filter[..fields];
                records
                    .iter()
                    .rev()
                    .filter(move |it| wanted.iter().all(|(field, value)| it[field] == *value))
            };
            let expected = having(filter.len()).map(|record| record["seq"].as_i64().unwrap());
            assert_eq!(found(browser, query(&filter)), Vec::from_iter(expected), "{filter:?}");
            let calls: [i64; 2] = ["allowed", "refused"].map(|outcome| {
                having(1)
                    .filter(|it| it["outcome"] == outcome)
                    .map(|it| it["count"].as_i64().unwrap_or(1))
                    .sum()
            });
            assert_eq!(
                charted(&browser.page(&format!("/operator/audit{}", query(&filter)))),
                calls
            );
        }
        // Each bar leads to the very records that it counts.
        let page = browser.page(&format!("/operator/audit{}", query(&[("host", "rare")])));
        let bars = between(&page, "<svg", "</svg>").split("<a href=\"").skip(1);
        let behind =
            Vec::from_iter(bars.map(|bar| found(browser, unescaped(between(bar, "", "\"")))));
        assert!(!behind.is_empty() && behind.iter().all(|seqs| seqs.len() == 1), "{behind:?}");
    };
    check(&browser);

    gateway.server.process.terminate();
    gateway.server = gateway.home.serve();
    let client = Client::new(format!("{}/console", gateway.server.base));
    let browser = Browser {
        client: client.with("cookie", &format!("loregate-session-default={}", browser.secret)),
        ..browser
    };
    await_the_index(&gateway.home);
    check(&browser);
}

#[test]
fn a_search_stops_after_a_stretch_and_goes_on_from_there() {
    let gateway = unlimited_gateway();
    let browser = operator(&gateway);
    fill(&gateway.home, 70_000, 2);
    let page = browser.page("/operator/audit?period=week&operation=console+link&pages=on");
    assert!(page.contains("None in this stretch"));
    assert_eq!(found(&browser, query(&[("operation", "console link"), ("pages", "on")])).len(), 1);
}

#[test]
fn a_record_shows_the_chain_and_the_consoles_own_reads_are_kept_apart() {
    let estate = Estate::new("");
    let browser = Browser::of(&estate.gateway, &estate.world.account_id);
    let record = estate.gateway.record(|record| record["operation"] == "dnd_dice_roll");
    let page = browser.page(&format!("/operator/audit/{}", record["seq"]));
    let chain = between(&page, "class=\"chain\"", "</ol>");
    let places = ["host", "requester", "character", "resource", "operation", "rule"]
        .map(|field| chain.find(&format!(">{}<", text(&record[field]))).unwrap());
    assert!(places.is_sorted());
    let asked = between(chain.rsplit("<a ").next().unwrap(), "href=\"/console", "#explain");
    assert!(
        browser
            .page(&unescaped(asked))
            .contains(&format!("Deciding rule: <code>{}<", text(&record["rule"])))
    );
    browser.get("/operator/audit/99999999").alerts(404, "no such record");

    estate
        .gateway
        .record(|record| record["operation"] == "get_record" && record["for_page"] == true);
    let reads =
        |more: &str| found(&browser, format!("?operation=get_record&outcome=allowed{more}")).len();
    assert_eq!([reads(""), reads("&pages=on")], [0, 1]);
}

#[test]
fn a_requester_is_taken_as_it_is_written_though_an_account_has_that_name() {
    let gateway = Gateway::new();
    let browser = operator(&gateway);
    let account = gateway.home.get("account create con", "id");
    gateway
        .client("/dnd/mcp")
        .key(&gateway.service_key("dnd", "con"))
        .call("campaign_query", json!({}))
        .ok();
    let record = gateway.record(|record| record["requester"] == "con");
    assert_eq!(found(&browser, "?requester=con".into()), [record["seq"].as_i64().unwrap()]);
    assert!(
        browser
            .page("/operator/audit?requester=con")
            .contains(&format!("requester=account%3A{account}"))
    );
}
