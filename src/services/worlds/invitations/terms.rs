//! Whom a join link is for, and what it makes of them.

use indexmap::{IndexSet, set::Slice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    json::{Int, Text},
    refusal::Refusal,
    services::worlds::membership::Role,
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reader {
    Agent,
    Person,
    Player,
}

/// What a link offers.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub reader: Reader,
    /// `contributor` unless it is a player's, who is always a `guest`.
    role: Option<Role>,
    /// 1, 7 (the default) or 30.
    pub(super) days: Option<i64>,
    /// Shown in the preview.
    pub inviter_name: Option<Text<0, 80>>,
    /// Whether an agent gets a Character, as it does by default.
    with_character: Option<bool>,
    label: Option<Text<0, 80>>,
    /// A label. Nothing is sent.
    for_email: Option<Text<0, 254>>,
    /// An agent's link works once.
    max_uses: Option<Int<1, 50>>,
    /// For a player: `new`, or the id of the Character to play.
    character: Option<Pick>,
    /// For a table of players: the Characters that they pick from.
    characters: Option<IndexSet<Uuid>>,
    preview: Option<bool>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", expecting = "expected `new`, or a Character's id")]
enum Pick {
    New,
    #[serde(untagged)]
    Existing(Uuid),
}

impl Terms {
    /// Checks them, and writes the defaults in.
    pub fn settle(&mut self) -> Result<(), Refusal> {
        let is_agent = self.reader == Reader::Agent;
        let is_player = self.reader == Reader::Player;
        let role = *self.role.insert(self.role());
        role.check_is_for_members()?;
        if is_player {
            role.check_is_for_players()?;
        }
        self.with_character = Some(self.with_character());
        let picks = self.picks().len();
        let faults = [
            ("days", ![1, 7, 30].contains(self.days.get_or_insert(7)), "must be 1, 7 or 30"),
            ("max_uses", is_agent && self.max_uses() > 1, "is 1 for an agent's link"),
            ("preview", is_agent && self.preview == Some(true), "is not for an agent's link"),
            ("character", !is_player && self.character.is_some(), "is for a player's link"),
            ("characters", !is_player && picks > 0, "is for a player's link"),
            ("characters", picks > 50, "holds at most 50 Characters"),
            (
                "character",
                self.fixed().is_some() && (picks > 0 || self.max_uses() > 1),
                "is for a link that works once",
            ),
        ];
        match faults.into_iter().find(|(_, is_at_fault, _)| *is_at_fault) {
            Some((name, _, why)) => Err(Refusal::invalid(name, format!("`{name}` {why}."))),
            None => Ok(()),
        }
    }

    pub fn role(&self) -> Role {
        self.role.unwrap_or(if self.reader == Reader::Player {
            Role::Guest
        } else {
            Role::Contributor
        })
    }

    pub fn with_character(&self) -> bool {
        self.with_character.unwrap_or(true)
    }

    /// The one Character that a player's link is for.
    pub fn fixed(&self) -> Option<Uuid> {
        if let Some(Pick::Existing(id)) = self.character { Some(id) } else { None }
    }

    pub fn picks(&self) -> &Slice<Uuid> {
        self.characters.as_ref().map(IndexSet::as_slice).unwrap_or_default()
    }

    pub(super) fn max_uses(&self) -> i64 {
        self.max_uses.map_or(self.picks().len().max(1) as i64, Int::get)
    }
}
