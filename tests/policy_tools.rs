//! Drafting, checking and reading an upstream's policy.

use crate::support::*;

const NOTES: &str = "policies/default/notes.toml";

fn notes() -> (Mock, Home) {
    let mock = Mock::new(Era::Modern);
    let home = Home::with_config(&mock.config("notes"));
    home.write(NOTES, NOTES_POLICY);
    (mock, home)
}

fn rows(rows: &Value, keys: &[&str]) -> Vec<String> {
    let row = |row: &Value| Vec::from_iter(keys.iter().map(|key| text(&row[key]))).join(" | ");
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_draft_names_the_real_tools_and_replaces_nothing() {
    let (mock, home) = notes();
    home.fails("policy init notes", "replaces no policy");
    std::fs::remove_file(home.path().join(NOTES)).unwrap();
    mock.offer(["search", "purge", "*", "a\"]\n[[allow]]\n#"].map(tool));
    home.run("policy init notes");
    home.run("policy check");
    mock.offer(["search", "purge", "later"].map(tool));
    let gateway = Gateway::on(home);
    assert_eq!(gateway.acting("notes", "reader").listed("tools"), ["search"]);
    assert_eq!(gateway.acting("notes", "editor").listed("tools"), ["search", "purge"]);
    assert!(gateway.acting("notes", "other").listed("tools").is_empty());
}

#[test]
fn a_typo_that_would_open_access_fails_the_check() {
    let (_mock, home) = notes();
    home.run("policy check");
    for (rule, why) in [
        ("[[deny]]\ntools = ['purg']", "2: `purg` matches no tool of the upstream"),
        ("[[deny]]\nprompts = ['plto']", "2: `plto` matches no prompt"),
        ("[[limit]]\ntools = ['serch']\nper_minute = 1", "2: `serch` matches no tool"),
        ("[[deny]]\nwhen = 'has(args.forse)'", "2: none of its tools takes the argument `forse`"),
        ("[[deny]]\nwhen = 'argz.force'", "3: in `when`: unknown name `argz`"),
        ("[[deny]]\nroles = ['gest']", "3: unknown role `gest`"),
        ("[[deny]]\nwhen = '\"gest\" in roles'", "3: unknown role `gest`"),
        ("[[deny]]\nwhen = 'credential == \"jtw\"'", "3: unknown credential `jtw`"),
        ("[[allow]]\nwhen = 'tool != \"purg\"'", "2: `purg` is no tool of the upstream"),
        ("[[deny]]\nphases = ['play']", "3: unknown phase `play`"),
        ("[[deny]]\nper_minute = 1", "2: `per_minute` is for a limit"),
        ("[[denny]]", "2: unknown field `denny`"),
    ] {
        home.write(NOTES, format!("[[allow]]\n{rule}"));
        home.fails("policy check", &format!("notes.toml:{why}"));
    }
    home.write(
        NOTES,
        "roles = ['guest']\n[[allow]]\ntools = ['serch']\n[[deny]]\nroles = ['guest']",
    );
    let checked = home.command("policy check").output().unwrap();
    assert!(
        checked.status.success()
            && String::from_utf8_lossy(&checked.stderr).contains("`serch` matches no")
    );
    Gateway::on(home).logged("`serch` matches no tool", 1);
}

#[test]
fn a_misspelt_role_in_the_configuration_fails_the_check_if_it_escapes_a_deny() {
    let (mock, home) = notes();
    home.write(NOTES, "roles = ['guest']\n[[allow]]\n[[deny]]\nroles = ['guest']");
    home.write("loregate.toml", mock.config("notes") + "default_role = 'gest'");
    home.fails("policy check", "gives the role `gest`");
    home.write("loregate.toml", mock.config("notes") + "default_role = 'guest'");
    home.run("policy check");
}

#[test]
fn cases_run_against_the_upstream_or_without_it() {
    let (mock, home) = notes();
    let cases = |tool: &str| {
        home.write("policies/default/notes.test.toml", format!(
            "[[case]]\ntool = '{tool}'\nroles = ['editor', 'reader']\nargs = {{ count = 101 }}\nexpect = 'deny'
             [[case]]\nuri = 'note://public/a'\nrole = 'reader'\nexpect = 'allow'"
        ))
    };
    cases("archive");
    assert_eq!(home.run("policy test")[3]["cases"], 2);
    cases("archvie");
    home.fails("policy test", "unknown tool `archvie`");
    home.run("upstream pin notes");
    drop(mock);
    home.fails("policy test", "unknown tool `archvie`");
    home.run("upstream unpin notes");
    cases("search");
    home.fails("policy test", "expected deny, but policies/default/notes.toml:2 allows it");
}

#[test]
fn explain_gives_the_verdict_and_what_each_rule_made_of_the_call() {
    let (_mock, home) = notes();
    let explain = |words: &str| home.run(&format!("policy explain {words}"));
    let refused = explain(r#"notes archive {"count":101} --role editor"#);
    assert_eq!(
        json!([refused["verdict"], refused["rule"]]),
        json!(["refused", "policies/default/notes.toml:8"])
    );
    assert_eq!(
        each(&refused["rules"], "finding"),
        ["`args.count <= 100` is false", "its `roles` do not match"]
    );
    assert_eq!(explain("notes archive --role editor")["verdict"], "depends on the arguments");
    home.run("role set notes user:ada admin");
    assert_eq!(
        explain("notes note://private/b --resource --principal user:ada")["verdict"],
        "allowed"
    );
    let key = home.get("key create --service notes --principal user:ada --role reader", "id");
    assert_eq!(explain(&format!("notes plot --prompt --key {key}"))["verdict"], "refused");
    let late = explain("dnd game_phase --action set --role dm --phase combat");
    assert!(text(&late["told"]).contains("needs the phase lobby or play"));
}

#[test]
fn the_matrix_and_the_diff_say_who_can_do_what() {
    let (_mock, home) = notes();
    let matrix =
        rows(&home.run("policy matrix notes"), &["call", "reader", "editor", "admin", "(no role)"]);
    for row in [
        "archive | no | if args.count <= 100 | yes | no",
        "purge | no | no | no | no",
        "resource note://public/* | yes | yes | yes | no",
    ] {
        assert!(matrix.contains(&row.to_owned()), "{matrix:#?}");
    }
    let matrix = rows(&home.run("policy matrix dnd --phase lobby"), &["call", "dm", "player"]);
    assert!(matrix.contains(&"character_create_from (direct) | yes | no".to_owned()));

    let changed = NOTES_POLICY
        .replace("<= 100", "<= 500")
        .replace("\"search\", ", "")
        .replace("\"purge\"", "\"archive\"]\nroles = [\"reader\"");
    let (old, new) = (home.path().join(NOTES), home.write("new.toml", changed));
    let diff = |new: &std::path::Path| {
        rows(
            &home.run(&format!("policy diff {} {}", old.display(), new.display())),
            &["role", "change", "call"],
        )
    };
    let expected = [
        "editor | changes | archive",
        "reader + admin | loses | archive",
        "admin | gains | purge",
        "reader | loses | search",
        "editor | loses | search",
    ];
    assert_eq!(diff(&new), expected);
    assert!(diff(&old).is_empty());
}
