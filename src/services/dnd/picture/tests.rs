use proptest::prelude::*;
use resvg::usvg::fontdb::Database;

use super::{text::clean, *};

fn token(name: &str, cell: (i64, i64)) -> Token {
    Token {
        name: name.into(),
        side: Side::Hostile,
        initiative: 12,
        cell: Some(cell),
        hit_points: Some((5, 9)),
        conditions: vec![],
        is_current: false,
        is_down: false,
        is_hidden: false,
    }
}

fn scene(side: i64, tokens: Vec<Token>) -> Scene {
    let board = Board { width: side, height: side, blocked: vec![(0, 0)], difficult: vec![] };
    Scene { title: "Ambush".into(), round: 1, board: Some(board), tokens }
}

fn no_fonts() -> Fonts {
    Fonts::new(Database::new())
}

#[test]
fn a_small_map_has_one_size_however_crowded_and_the_same_bytes_each_time() {
    let crowded = scene(8, (0..100).map(|place| token("Rat", (place % 3, 1))).collect());
    let picture = draw(&crowded).unwrap();
    assert_eq!((picture.width, picture.height), (1180, 760));
    assert!(picture.png.starts_with(b"\x89PNG\r\n\x1a\n"));
    assert!(picture.png == draw(&crowded).unwrap().png);
}

#[test]
fn no_scene_is_larger_than_the_largest_map() {
    let many = || (0..300).map(|place| token("Rat", (place, i64::MAX))).collect();
    let gridless = Scene { board: None, ..scene(1, many()) };
    for scene in [scene(200, many()), scene(i64::MAX, vec![]), scene(0, vec![]), gridless] {
        let Page { width, height, .. } = Page::of(&scene, &no_fonts());
        assert!(width <= 1788.0 && height <= 1368.0, "{width} by {height}");
    }
}

#[test]
fn with_no_fonts_every_state_of_a_token_still_shows() {
    let changes: [fn(&mut Token); 9] = [
        |_| {},
        |token| token.side = Side::Friendly,
        |token| token.side = Side::Neutral,
        |token| token.cell = Some((2, 2)),
        |token| token.hit_points = Some((1, 9)),
        |token| token.conditions = vec!["prone".into()],
        |token| token.is_current = true,
        |token| token.is_down = true,
        |token| token.is_hidden = true,
    ];
    let pictures = changes.map(|change| {
        let mut scene = scene(8, vec![token("Rat", (1, 1))]);
        change(&mut scene.tokens[0]);
        draw_with(&scene, &no_fonts()).unwrap().png
    });
    assert_eq!(std::collections::BTreeSet::from(pictures).len(), changes.len());
}

#[test]
fn a_name_is_one_line_of_what_can_be_seen() {
    assert_eq!(clean("\u{feff} Sir\r\n\tRob\0in\u{202e}\u{ffff}\u{1b} "), "Sir Robin");
    let piled = |marks| format!("Z{}", "\u{301}".repeat(marks));
    assert_eq!(clean(&piled(200)), piled(3));
    assert_eq!(clean("می\u{200c}رود"), "می\u{200c}رود");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..<_>::default()
    })]

    #[test]
    fn any_name_stays_text_and_stays_in_its_place(
        name in "(</text>|<rect/>|&#0;|\"|[a-z אבمرح龍क्षि😀\u{301}\u{200d}\u{202e}\0-\x1f]){0,60}",
    ) {
        let fonts = Fonts::installed();
        let label = Pen::bold(fonts, 16.0, "light").within(120.0).left(&name, 0.0, 0.0);
        let svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg">{label}</svg>"#);
        prop_assert!(!svg.contains("<rect"));
        let tree = fonts.parse(&svg).unwrap();
        let drawn = tree.root().children().iter().filter_map(|node| node.abs_bounding_box());
        prop_assert!(drawn.fold(0.0, |right, drawn| drawn.right().max(right)) <= 121.0);
    }
}
