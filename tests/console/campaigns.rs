//! What a DM sees, and a player.

use super::*;

#[test]
fn an_account_sees_campaigns_as_the_principal_that_an_operator_links_it_to() {
    let Estate { gateway, world, table, person, .. } = &Estate::new("");
    let (operator, browser) =
        (Browser::of(gateway, &world.account_id), browser_of(gateway, person));
    let (account, campaign) =
        (text(&person.account.get("").ok()["id"]), format!("/campaigns/{}", table.id));
    let link = |principal| {
        operator.send("/operator/accounts", "link", &[("id", &account), ("principal", principal)])
    };
    let shown = |parts: &[&str]| {
        let page = browser.page(&campaign);
        Vec::from_iter(parts.iter().map(|part| page.contains(part)))
    };
    assert!(browser.page("/campaigns").contains("Ask the operator to link it"));
    person.account.patch("", json!({ "name": DM })).ok();
    person
        .account
        .patch("", json!({ "name": "Bo", "campaign_principal": DM }))
        .refused("Unknown argument");
    browser.get(&campaign).alerts(403, "not a member");
    link("system:gateway").alerts(422, "the gateway's own");

    let for_all =
        ["Phase: combat", "A harbourmaster.", "reached the ford", "data:image/png;base64,iVBOR"];
    let for_a_dm =
        ["Members and grants", ", and sees the sheet", "is a spy", "It guards the ford."];
    link(PLAYER).taken();
    assert_eq!([shown(&for_all), shown(&for_a_dm)], [[true; 4], [false; 4]]);
    link(DM).taken();
    assert!(browser.page("/campaigns").contains("You are a DM"));
    assert_eq!([shown(&for_all), shown(&for_a_dm)], [[true; 4]; 2]);
    let record = gateway.record(|record| record["operation"] == "access_list");
    assert_eq!([&record["requester"], &record["sponsor"]], [DM, &format!("account:{account}")]);
    link("").taken();
    browser.get(&campaign).alerts(403, "not a member");
    table.call(DM, "access_list", json!({ "campaign_id": table.id })).refused("Unknown tool");
}
