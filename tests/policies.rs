//! Policy files: checking them, testing them, and changing them under a running gateway.

use crate::support::*;

const DND: &str = "policies/default/dnd.toml";
const SMALL_DICE: &str = r#"
[[allow]]

[[deny]]
tools = ["dnd_dice_*"]
roles = ["player"]
when = "args.expression.contains('d100')"
because = "Ask the DM to roll percentiles."
"#;

#[test]
fn a_change_takes_effect_and_a_broken_file_leaves_the_last_good_one() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    table.roll(PLAYER, "d100").ok();

    let file = gateway.home.write(DND, SMALL_DICE);
    gateway.logged("dnd.toml is in force", 1);
    for spelling in ["d100", "1 d 100", "D100", "d0100"] {
        table.roll(PLAYER, spelling).refused("Ask the DM to roll percentiles.");
    }
    gateway.record(|record| {
        record["rule"] == "policies/default/dnd.toml:4" && record["outcome"] == "refused"
    });
    table.roll(PLAYER, "d20").ok();
    table.roll(DM, "d100").ok();

    gateway.home.write(DND, SMALL_DICE.replace("player", "playr"));
    gateway.logged("dnd.toml:6: unknown role `playr`", 1);
    assert!(gateway.server.log().contains("The last good policy stays in force"));
    table.roll(PLAYER, "d100").refused("percentiles");
    gateway.home.fails("serve --listen 127.0.0.1:0", "unknown role `playr`");

    std::fs::remove_file(file).unwrap();
    gateway.logged("is gone", 1);
    table.roll(PLAYER, "d100").ok();
}

#[test]
fn a_policy_can_narrow_a_built_in_service_and_never_widen_it() {
    let home = Home::new();
    home.write(DND, "[[allow]]");
    home.write("policies/default/worlds.toml", "[[allow]]\ntools = ['list_*']");
    home.run("tenant create acme");
    let gateway = Gateway::on(home);
    let table = Table::new(&gateway);
    table.grant(PLAYER, PLAYER, "dm").refused("needs the role");
    table.read("user:stranger").refused("not a member");
    let world = World::new(&gateway);
    world.owner.peek().ok();
    world.owner.poke().refused("No rule allows");
    World::in_tenant(&gateway, "acme").owner.poke().ok();
}

#[test]
fn a_condition_judges_the_values_that_will_be_stored_and_fails_closed() {
    let home = Home::new();
    let policy = r#"
        [[allow]]
        [[deny]]
        tools = ["create_element"]
        credentials = ["seat"]
        when = "args.hidden || args.element.level > 5"
    "#;
    home.write("policies/default/worlds.toml", policy);
    let gateway = Gateway::on(home);
    let world = World::new(&gateway);
    let seat = world.seat("co_builder").mcp;
    seat.create("character", json!({ "name": "a", "level": 5 }));
    for element in [
        json!({ "name": "a", "level": "9" }),
        json!(r#"{"name":"a","level":9}"#),
        json!({ "name": "a", "level": 1, "hidden": true }),
    ] {
        seat.try_create("character", element.clone()).refused("is refused when");
        world.owner.create("character", element);
    }
    seat.try_create("character", json!({ "name": "a" })).refused("could not be checked");
}

#[test]
fn a_typo_is_an_error_that_points_at_its_line() {
    let home = Home::new();
    for (line, why) in [
        ("tool = ['dnd_check']", "unknown field `tool`"),
        ("tools = ['dnd_chek']", "unknown tool `dnd_chek`"),
        ("tools = ['battle_*']", "unknown tool `battle_*`"),
        ("tools = []", "an empty list"),
        ("roles = ['Player']", "unknown role `Player`"),
        ("phases = ['battle']", "unknown phase `battle`"),
        ("actions = ['put']", "unknown action `put`"),
        ("credentials = ['key']", "unknown variant `key`"),
        ("when = 'requestor == owner'", "in `when`: unknown name `requestor`"),
        ("when = 'args.expresion == 1'", "unknown argument `expresion`"),
        ("when = 'requester.startswith(owner)'", "in `when`: unknown function `startswith`"),
        ("when = 'args.dc >'", "in `when`"),
    ] {
        home.write(DND, format!("[[allow]]\n[[deny]]\n{line}\n"));
        home.fails("policy check", &format!("dnd.toml:3: {why}"));
    }
    home.write(DND, "");
    for (name, why) in [
        ("policies/default/DnD.toml", "a policy belongs in"),
        ("policies/dnd.toml", "a policy belongs in"),
        ("policies/defualt/dnd.toml", "no tenant `defualt`"),
    ] {
        let misplaced = home.write(name, "[[allow]]");
        home.fails("policy check", why);
        std::fs::remove_file(misplaced).unwrap();
    }
    home.write("policies/default/.dnd.toml.swp", [0xff]);
    home.run("policy check");
}

#[test]
fn a_condition_whose_loops_would_fill_the_memory_is_not_loaded() {
    let home = Home::new();
    let write = |when: &str| home.write(DND, format!("[[deny]]\nwhen = '{when}'"));
    let chain = |step: &str, times| format!("size(roles{}) > 0", step.repeat(times));
    for step in
        [".map(x, x + x)", ".map(x, [x, x])", ".map(x, {1: x, 2: dyn(x)})", ".map(x, x.map(y, x))"]
    {
        write(&chain(step, 2));
        home.run("policy check");
        write(&chain(step, 30));
        home.fails("policy check", "dnd.toml:2: in `when`: its loops would put over 16 copies");
    }
    write(&format!("roles.all(x, {}true{})", "[x + x].all(x, ".repeat(5), ")".repeat(5)));
    home.fails("policy check", "over 16 copies");
    write(&format!("roles.all(x, {}true)", "x != requester && ".repeat(40)));
    home.run("policy check");
}

#[test]
fn cases_pass_or_fail_however_the_files_were_saved() {
    let home = Home::new();
    assert_eq!(each(&home.run("policy test"), "file").len(), 4);
    let case = |expect| {
        format!(
            "[[case]]\ntool = 'dnd_dice_roll'\nrole = 'player'\nargs = {{ expression = '1d100' }}\nexpect = '{expect}'\n"
        )
    };
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows, utf16] as [fn(&str) -> Vec<u8>; 2] {
        home.write(DND, saved(SMALL_DICE));
        home.write("policies/default/dnd.test.toml", saved(&case("deny")));
        assert_eq!(home.run("policy test")[4]["cases"], 1);
        home.write("policies/default/dnd.test.toml", saved(&case("allow")));
        home.fails(
            "policy test",
            "expected allow, but it is refused (policies/default/dnd.toml:4)",
        );
    }
    home.write(DND, b"# caf\xe9\n[[allow]]");
    home.fails("policy check", "Save it as UTF-8");
}
