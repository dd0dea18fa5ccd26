//! The console in Chromium. `CHROMIUM` names the program if it is not `chromium` on the PATH.

use std::env;

use super::*;
use crate::console::estate::{Estate, MARKUP};

fn browse(script: &str, arguments: Value) -> String {
    output_of(Command::new(NODE).args([script, &arguments.to_string()]))
}

#[test]
#[ignore = "needs tests/peers/install, and Chromium"]
fn an_owner_goes_from_the_first_link_to_a_refusal_in_the_audit_view() {
    let home = Home::new();
    let gateway = Gateway { server: home.serve(), home };
    let welcome = std::fs::read_to_string(gateway.home.path().join("first-start.env")).unwrap();
    let link = welcome.split_whitespace().find(|word| word.contains("/console/sign-in#")).unwrap();
    browse(
        "console-journey.mts",
        json!({ "link": link, "pin": between(&welcome, "OW_API_PIN=", "\n") }),
    );
    let operations = each(&json!(gateway.records()), "operation");
    for done in [
        "sign_in",
        "create_world",
        "create_key",
        "create_seat",
        "accept_proposal",
        "revoke_key",
        "sign_up",
    ] {
        assert!(operations.iter().any(|operation| operation == done), "{done}");
    }
}

#[test]
#[ignore = "needs tests/peers/install, and Chromium"]
fn every_form_does_what_its_button_says() {
    let estate = Estate::new("");
    let link = estate.gateway.home.get(&format!("console {}", estate.world.account_id), "link");
    browse("console-forms.mts", json!({ "link": link, "pin": PIN }));
}

/// With `LOREGATE_TEST_SCREENSHOTS=FOLDER` the names are plain, and each page's picture goes there.
#[test]
#[ignore = "needs tests/peers/install, and Chromium"]
fn every_page_fits_a_phone_and_no_markup_in_it_does_anything() {
    let pictures = env::var("LOREGATE_TEST_SCREENSHOTS").ok();
    let estate = Estate::new(if pictures.is_some() { "" } else { MARKUP });
    let link = estate.gateway.home.get(&format!("console {}", estate.world.account_id), "link");
    let pages = estate.pages();
    let seen = browse(
        "console-pages.mts",
        json!({ "link": link, "join": estate.link, "pages": pages, "pictures": pictures }),
    );
    assert_eq!(seen.lines().count(), 2 * (pages.len() + 4));
}
