//! Two worlds that differ only in text which a caller may not see give it the same answers.

pub mod dice;
mod model;
mod probes;
mod twin;

use dice::{Dice, seeds};
use model::{Model, Sight};
use probes::Probes;
use twin::{Caller, Twin};

use crate::support::*;

#[test]
fn twin_worlds_answer_a_caller_alike() {
    use Caller::*;
    let gateway = unlimited_gateway();
    for seed in seeds(1) {
        let mut twins = at_once(2, |side| Twin::new(&gateway, seed, side));
        let (mut dice, mut asked) = (Dice(seed), Probes::default());
        for (caller, turn) in [Public, ReadKey, Player, Guest, Contributor].into_iter().zip(seed..)
        {
            println!("seed {seed}, {caller:?}");
            // The guest and the contributor take turns to have their writes held.
            twins.iter().for_each(|twin| twin.hold_seats(turn % 2 == 1));
            asked = compare(&mut twins, caller, &mut dice);
        }
        check_nothing_is_left_out(&gateway, &asked);
    }
}

fn compare(twins: &mut [Twin], caller: Caller, dice: &mut Dice) -> Probes {
    let model = twins[0].model(caller);
    let [seen, unseen] = [Sight::Whole, Sight::Unseen].map(|sight| one_of(&model, sight, dice));
    for twin in twins.iter_mut() {
        twin.rewrite(&twin.model(caller));
        twin.attach(&seen, &unseen);
    }
    let probes = Probes::all(&twins[0].model(caller), dice, [&seen, &unseen]);
    let answers = twins.iter_mut().map(|twin| {
        twin.check_view(caller);
        let answers = Vec::from_iter(probes.0.iter().map(|probe| twin.ask(caller, probe)));
        twin.check_view(caller);
        answers
    });
    let [left, right] = Vec::from_iter(answers).try_into().unwrap();
    let mut granted = 0;
    for ((probe, left), right) in probes.0.iter().zip(left).zip(right) {
        // As text, so that the order of keys counts too.
        assert_eq!(left.to_string(), right.to_string(), "{caller:?}: {probe:?}");
        granted += usize::from(left["is_ok"] == true);
    }
    assert!(granted > 50, "{caller:?} was refused nearly everything: {granted}");
    probes
}

/// As `/type/id`.
fn one_of(model: &Model, sight: Sight, dice: &mut Dice) -> String {
    let all = Vec::from_iter(model.elements.keys().filter(|id| model.sight(id) == sight));
    let id = dice.pick(&all);
    format!("/{}/{id}", text(&model.elements[id]["type"]))
}

/// A new tool or route fails this until it has a probe.
fn check_nothing_is_left_out(gateway: &Gateway, probes: &Probes) {
    let mut missing = gateway.client("/mcp").listed("tools");
    missing.retain(|tool| !probes.has_tool(tool));
    let document = gateway.client("/api/v2").get("/openapi.json");
    for (route, methods) in document.ok()["paths"].as_object().unwrap() {
        let takes_no_key = ["/account", "/join", "/health"].iter().any(|it| route.starts_with(it));
        let methods = methods.as_object().unwrap().keys();
        let unasked = methods.filter(|method| !takes_no_key && !probes.has_route(method, route));
        missing.extend(unasked.map(|method| format!("{method} {route}")));
    }
    assert_eq!(missing, [""; 0]);
}
