//! A home with more of everything, the higher its scale.

use rand::{SeedableRng, rngs::StdRng};

use super::{ROUNDS, campaign::Campaign, script, timings::Timings};
use crate::{
    console::give_a_past,
    paths::LIMITS,
    support::*,
    worlds::{COMMON_WORD, HERO, RARE_WORD, Served, id, objects, prose},
};

// At a scale of one. `growth.txt` and the campaign have the rest.
const ELEMENTS: usize = 1000;
const BULK_ITEMS: usize = 100;
const UPSTREAM_TOOLS: usize = 20;
const SKILLS: usize = 10;
const WORDS_IN_A_FILE: usize = 2000;

/// Each scene starts with the number of times that it is played, at a scale of one.
const GROWTH: &str = include_str!("growth.txt");
/// A change of rights spends most of its time waiting, so several are made at once. An
/// account can have no more uploads under way than this.
const GROWERS: usize = 8;

pub struct Estate {
    pub gateway: Gateway,
    /// Of `worlds`, with no credential.
    pub client: Client,
    /// The owner's, who is an operator and the campaign's DM.
    pub browser: Browser,
    pub campaign: Campaign,
    /// What `$name` stands for in a script.
    pub names: Value,
    _upstream: Mock,
}

impl Estate {
    pub fn new(scale: usize) -> Self {
        let Served { mut gateway, world, guest, .. } = Served::new(ELEMENTS * scale);
        let keeper = world.seat("co_builder");
        let (random, upstream) = (&mut StdRng::seed_from_u64(0), upstream(&gateway.home, scale));
        for number in 0..SKILLS * scale {
            let skill = format!("# Skill {number}\n{}", prose(random, WORDS_IN_A_FILE));
            gateway.home.write(&format!("skills/s{number}/SKILL.md"), skill);
        }
        gateway.home.variables.push(("LEGACY_KEY", "1234567890".into()));
        give_a_past(&mut gateway, ELEMENTS * scale);

        let (home, campaign) = (&gateway.home, Campaign::new(&gateway, scale));
        home.run(&format!("account operator {}", world.account_id));
        home.run(&format!("account link {} {DM}", world.account_id));
        home.write("receipt.json", campaign.table.read(DM).text);
        let caller = |seat: &Member| format!("{}:{}", seat.key, seat.pin);
        let names = json!({
            "home": home.path(), "base": gateway.server.base,
            "world": world.id, "campaign": campaign.table.id,
            "owner": format!("{}:{PIN}", world.key), "owner_key": world.key,
            "keeper": caller(&keeper),
            "guest": caller(&guest), "guest_id": guest.id,
            "account": home.get(&format!("account token {}", world.account_id), "token"),
            "account_id": world.account_id, "dnd_key": gateway.service_key("dnd", "service:canary"),
            "type": "character", "field": "friends", "record": 500,
            "hero": id(HERO), "rare": RARE_WORD, "common": COMMON_WORD,
            "items": objects(BULK_ITEMS * scale, 0), "other_items": objects(BULK_ITEMS * scale, 1),
            "prose": prose(random, WORDS_IN_A_FILE * scale), "webp": "RIFF\0\0\0\0WEBPVP8 ",
        });
        let (client, browser) = (gateway.client("/mcp"), Browser::of(&gateway, &world.account_id));
        let estate = Self { gateway, client, browser, campaign, names, _upstream: upstream };
        estate.grow(scale);
        estate
    }

    fn grow(&self, scale: usize) {
        for scene in script::scenes(GROWTH) {
            let times = scale * between(scene, "# ", " ").parse::<usize>().unwrap();
            at_once(GROWERS, |first| {
                for round in (first..times).step_by(GROWERS) {
                    script::play(scene, self, round, &mut Timings::default());
                }
            });
        }
    }
}

/// It is `notes`, with a rule for each tool, and `bare-N`, with no policy, for each round.
fn upstream(home: &Home, scale: usize) -> Mock {
    let mock = Mock::new(Era::Modern);
    let tools = (0..UPSTREAM_TOOLS * scale).map(|number| format!("tool_{number}"));
    mock.state.tools.lock().unwrap().extend(tools.clone().map(|name| tool(&name)));
    let rule = |name| {
        format!("[[allow]]\nroles = ['editor']\ntools = ['{name}']\nwhen = 'args.count < 9'\n")
    };
    let rules = String::from_iter(tools.map(rule));
    home.write("policies/default/notes.toml", format!("{NOTES_POLICY}{rules}"));
    home.write("notes.toml", NOTES_POLICY);
    let bare = String::from_iter((0..ROUNDS).map(|round| mock.config(&format!("bare-{round}"))));
    home.write("loregate.toml", format!("{LIMITS}{}{bare}", mock.config("notes")));
    mock
}
