//! What holds whatever is played.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    actions::{CommonAction, Particulars},
    casting::Using,
    choices::{DECLINE, Occasion},
    dice::Dice,
    effect::Duration,
    encounter::Encounter,
    expression::Formula,
    game::{Actor, CharacterType, Game},
    grid::{BattleMap, Bounds, Cell},
    ground::Ground,
    harm::Manner,
    means::Payment,
    odds::Circumstances,
    parts::Id,
    resolution::Area,
    sheet::Sheet,
    stop::Played,
    stream::Stream,
    weapon::Wielding,
    words::{Condition, Edition},
};

type Pair = (i64, i64);

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn cell((x, y): Pair) -> Cell {
    read(json!({ "x": x, "y": y }))
}

fn pairs(side: i64) -> impl Strategy<Value = Pair> {
    (0..side, 0..side)
}

fn map(blocked: &[Pair], difficult: &[Pair]) -> BattleMap {
    BattleMap {
        id: Uuid::nil(),
        map_revision: 1,
        bounds: Bounds { width_cells: 6, height_cells: 6 },
        blocked_cells: blocked.iter().copied().map(cell).collect(),
        difficult_cells: difficult.iter().copied().map(cell).collect(),
        terrain_public: false,
    }
}

/// Four on a grid, two to a side, each with a weapon that needs a ruling and two spells.
fn fight(edition: Edition, seed: u8) -> Game {
    let ward = json!({ "changes": [{ "path": "derived.armor_class", "value": 5 }],
        "duration": { "period": "turn_start" } });
    let sheet: Sheet = read(json!({
        "combat": { "hp": { "value": 15, "max": 20 }, "attacks_per_action": 2 },
        "inventory": { "items": [{ "id": "claw", "kind": "weapon", "mechanics":
            { "damage_formula": "2d6", "reach_ft": 10, "on_hit_effect": "It stings." } }] },
        "spellcasting": { "spell_slots": { "1": { "value": 3 } } },
        "content": { "spells": [
            { "id": "ward", "level": 1, "definition": { "casting_time": "reaction" },
              "resolution": { "effect": ward } },
            { "id": "hold", "level": 1, "definition": { "duration": { "concentration": true } },
              "resolution": { "effect": { "conditions": ["paralyzed"], "save_ends": {} } } },
        ] },
    }));
    let sheet = sheet.complete(edition).unwrap();
    let actor = |n: u8| {
        let kind = if n.is_multiple_of(2) { CharacterType::Pc } else { CharacterType::Monster };
        (id(n), Actor { name: n.to_string(), kind, sheet: sheet.clone(), before: None })
    };
    let mut game = Game {
        edition,
        world: <_>::default(),
        encounter: <_>::default(),
        actors: (0..4).map(actor).collect(),
        dice: Dice::new(Stream::new(vec![seed], 0)),
        revision: 0,
        expired: Vec::new(),
    };
    let entries = (0..4).map(|n| (id(n), read(json!({ "position": { "x": n, "y": 2 } }))));
    let encounter = Encounter { battle_map: Some(map(&[(2, 4)], &[(1, 1)])), ..<_>::default() };
    assert!(game.start_fight(encounter, entries.collect()).is_ok());
    game
}

fn id(number: u8) -> Uuid {
    Uuid::from_u128(number.into())
}

fn play(game: &mut Game, (deed, target, (x, y)): (u8, u8, Pair)) -> Played<()> {
    let (by, target) = (game.encounter.current().unwrap(), id(target));
    let (wielding, said) = (Wielding::default(), Circumstances::default());
    let using = Using { targets: vec![target], ..Using::by(by) };
    let waiting = game.encounter.pending.first().cloned();
    match (deed, waiting) {
        (0, _) => {
            game.damage(target, &[read(json!({ "amount": x * y }))], Manner::default()).map(drop)
        }
        (1, _) => game.heal(target, x * y, x > y).map(drop),
        (2, _) if x == 0 => game.depart(target).map(drop),
        (3..6, Some(it)) => {
            game.attack((it.actor_id, by), &wielding, &said, Some(&it.id)).map(drop)
        }
        (6..9, Some(it)) => game.choose(it.actor_id, &it.id, &Id::cut("ward"), None).map(drop),
        (_, Some(_)) => decline(game),
        (2 | 3, _) => game.attack((by, target), &wielding, &said, None).map(drop),
        (4 | 5, _) => game.travel(by, &read(json!({ "destination": cell((x, y)) }))).map(drop),
        (6, _) => game.cast_spell(&using, &Id::cut("hold"), &Payment::Slot(None)).map(drop),
        (7, _) => game.act(&using, CommonAction::Dash, &Particulars::default()).map(drop),
        (8, _) => game.stand(by).map(drop),
        _ => game.end_turn(by).map(drop),
    }
}

fn decline(game: &mut Game) -> Played<()> {
    let first = game.encounter.pending[0].clone();
    match first.occasion {
        Occasion::Ruling { .. } => game.settle_hit(first.actor_id, &first.id, None).map(drop),
        _ => game.choose(first.actor_id, &first.id, &Id::cut(DECLINE), None).map(drop),
    }
}

/// As the store would give it back.
fn stored(game: &Game) -> Game {
    let copy = |(id, it): (&Uuid, &Actor)| {
        (*id, Actor { name: it.name.clone(), kind: it.kind, sheet: it.sheet.clone(), before: None })
    };
    Game {
        edition: game.edition,
        world: game.world.clone(),
        encounter: read(json!(game.encounter)),
        actors: game.actors.iter().map(copy).collect(),
        dice: Dice::new(Stream::new(vec![], game.dice.stream.position())),
        revision: game.revision + 1,
        expired: Vec::new(),
    }
}

fn check_invariants(game: &Game) {
    for it in &game.encounter.combatants {
        let budget = json!(it.turn_budget);
        assert!(budget.as_object().unwrap().values().all(|left| left.as_i64() >= Some(0)));
        assert!(it.turn_flags.moved_ft <= 30 * (1 + it.turn_flags.dashes));
    }
    for Actor { sheet, .. } in game.actors.values() {
        let (hp, saves) = (sheet.combat.hp.value.get(), &sheet.combat.death_saves);
        assert!(hp <= sheet.most_hp());
        assert!(hp > 0 || sheet.is(Condition::Incapacitated));
        assert!(hp == 0 || saves.successes.get() + saves.failures.get() == 0);
        assert!(sheet.effects.iter().all(|effect| !game.has_lapsed(effect)));
        let held = sheet.effects.iter().filter(|effect| effect.is_concentration()).count();
        assert!(held <= usize::from(!sheet.is(Condition::Incapacitated)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..<_>::default()
    })]

    #[test]
    fn a_fight_keeps_its_numbers_in_range_and_can_always_go_on(
        is_2014: bool,
        seed: u8,
        deeds in vec((0..11u8, 0..4u8, pairs(6)), 60),
    ) {
        let mut game = fight(if is_2014 { Edition::Of2014 } else { Edition::Of2024 }, seed);
        for deed in deeds {
            let mut next = stored(&game);
            if play(&mut next, deed).is_ok() {
                next.refresh_encounter();
                check_invariants(&next);
                game = next;
            }
        }
        while !game.encounter.pending.is_empty() {
            prop_assert!(decline(&mut game).is_ok());
        }
        prop_assert!(game.end_turn(game.encounter.current().unwrap()).is_ok());
        prop_assert!(game.end_fight(None).is_ok());
    }

    #[test]
    fn no_way_is_cheaper_than_the_one_that_is_found(
        blocked in vec(pairs(6), 0..6),
        difficult in vec(pairs(6), 0..12),
        [from, by, to] in [pairs(6), pairs(6), pairs(6)],
    ) {
        let map = map(&blocked, &difficult);
        let ground = Ground { map: &map, creatures: <_>::default(), is_flying: false, effort: 1 };
        let plan = |from, to| ground.plan((cell(from), cell(to)), None, 1000).ok();
        if let Some((feet, way)) = plan(from, to) {
            let toll = |it: &Cell| if difficult.contains(&it.pair()) { 10 } else { 5 };
            prop_assert_eq!(feet, way[1..].iter().map(toll).sum::<i64>());
            prop_assert!(way[1..].iter().all(|it| !blocked.contains(&it.pair())));
            let detour = plan(from, by).zip(plan(by, to));
            prop_assert!(detour.is_none_or(|(first, second)| first.0 + second.0 >= feet));
        } else {
            prop_assert!(from == to || plan(from, by).zip(plan(by, to)).is_none());
        }
    }

    #[test]
    fn an_area_covers_what_its_size_says(side in 1..8i64, aim in pairs(21)) {
        let (user, all) = (cell((10, 10)), || (0..441).map(|at| cell((at % 21, at / 21))));
        let covered = |shape: &str, origin| {
            let feet = side * 5;
            let area: Area = read(json!({ "shape": shape, "radius_ft": feet, "length_ft": feet }));
            Vec::from_iter(all().filter(|it| area.covers(user, origin, *it)))
        };
        prop_assert_eq!(covered("cube", user).len() as i64, side * side);
        prop_assert_eq!(covered("sphere", user).len() as i64, (2 * side + 1).pow(2));
        prop_assert_eq!(covered("line", cell((10, 0))).len() as i64, side);
        let (line, cone) = (covered("line", cell(aim)), covered("cone", cell(aim)));
        let reaches = |it: &Cell| (1..=side * 5).contains(&user.feet_to(*it));
        prop_assert!(line.iter().chain(&cone).all(reaches));
        let reaches_its_aim = reaches(&cell(aim));
        prop_assert_eq!([line, cone].map(|it| it.contains(&cell(aim))), [reaches_its_aim; 2]);
    }

    #[test]
    fn a_duration_ends_on_time_however_that_time_is_cut_up(
        (period, length) in prop_oneof![Just(("round", 1)), Just(("minute", 10))],
        count in 1..20i64,
        steps in vec(0..25i64, 0..20),
    ) {
        let mut duration: Duration = read(json!({ "period": period, "remaining": count }));
        let mut gone = 0;
        for step in steps {
            gone += step;
            let is_over = gone >= count * length;
            prop_assert_eq!(duration.pass(step), is_over);
            if is_over {
                break;
            }
        }
    }

    #[test]
    fn a_formula_that_is_accepted_can_be_stored_and_read_again(
        dice in 0..110usize,
        numbers in 0..150usize,
    ) {
        let text = format!("d6{}{}", "+d6".repeat(dice), "-1".repeat(numbers));
        let formula = Formula::try_from(text);
        prop_assert_eq!(formula.is_ok(), dice < 100 && 3 + 4 * dice + 2 * numbers <= 500);
        prop_assert!(formula.into_iter().all(|it| read::<Formula>(json!(it)) == it));
    }
}
