//! A lens's `x_lens`: how far it reaches, and what it keeps.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Cut;
use crate::{
    json::{Fields, Int},
    services::worlds::{
        element::{Element, fold},
        types::Type,
        view::Card,
    },
};

const KEY: &str = "x_lens";

#[derive(Serialize, JsonSchema)]
pub struct Recipe {
    pub depth: Int<0, 2, 1>,
    /// Folded: a type, or a room's `type/supertype`. None means every type, and no room.
    types: BTreeSet<String>,
    window: Option<Int<0, { i64::MAX }>>,
    from: Option<i64>,
    to: Option<i64>,
    undated: Undated,
    pub show: Show,
    pub budget: Int<1, 1000, 50>,
    pub mail: MailRule,
    /// By the id of an anchor.
    pub notes: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Undated {
    #[default]
    Include,
    Exclude,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    #[default]
    Full,
    FirstLine,
    Name,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MailRule {
    #[default]
    None,
    All,
    UnreadFullReadTitles,
}

impl Recipe {
    /// Fails with the first key whose value is not one that it can have.
    pub fn of(lens: &Element) -> Result<Self, &'static str> {
        let written =
            lens.extensions.get(KEY).map_or(Some(Fields::default()), |raw| Fields::of(raw));
        let written = &written.ok_or(KEY)?;
        let depth = read(written, "depth")?;
        let types: Vec<String> = read(written, "types")?;
        let types: BTreeSet<_> = types.iter().map(|word| fold(word.trim())).collect();
        types.iter().all(|word| type_named(word).is_some()).ok_or("types")?;
        let window: Option<_> = read(written, "window")?;
        let (from, to): (Option<i64>, Option<i64>) = (read(written, "from")?, read(written, "to")?);
        if window.is_some() && from.or(to).is_some() {
            return Err("window");
        }
        if to.is_some_and(|to| from.is_none_or(|from| to <= from)) {
            return Err("to");
        }
        let undated = read(written, "undated")?;
        let show = read(written, "show")?;
        let budget = read(written, "budget")?;
        let mail = read(written, "mail")?;
        Ok(Self {
            depth,
            types,
            window,
            from,
            to,
            undated,
            show,
            budget,
            mail,
            notes: read(written, "notes")?,
        })
    }

    /// The types that it may keep something of.
    pub fn types(&self) -> BTreeSet<Type> {
        match self.types.is_empty() {
            true => Type::ALL.iter().copied().collect(),
            false => self.types.iter().filter_map(|word| type_named(word)).collect(),
        }
    }

    pub fn takes(&self, card: &Card) -> bool {
        match card.is_room {
            true => self.types.contains(&format!("{}/{}", card.of, card.supertype)),
            false => self.types.is_empty() || self.types.contains(card.of.as_ref()),
        }
    }

    /// What cuts even an anchor.
    pub fn fence(&self, card: &Card, as_of: Option<i64>) -> Option<Cut> {
        match card.of.date_field().map(|_| card.date)? {
            None => (self.undated == Undated::Exclude).then_some(Cut::Undated),
            Some(date) => as_of.is_some_and(|as_of| date > as_of).then_some(Cut::AfterAsOf),
        }
    }

    pub fn cuts(&self, card: &Card, as_of: Option<i64>) -> Option<Cut> {
        let back = as_of.zip(self.window).map(|(as_of, window)| as_of.saturating_sub(window.get()));
        let span = back.or(self.from).unwrap_or(i64::MIN)..self.to.unwrap_or(i64::MAX);
        (self.fence(card, as_of))
            .or((!self.takes(card)).then_some(Cut::Types))
            .or(card.date.filter(|date| !span.contains(date)).map(|_| Cut::Window))
    }
}

fn read<T: DeserializeOwned + Default>(
    written: &Fields,
    key: &'static str,
) -> Result<T, &'static str> {
    if written.has(key) { written.read(key).ok_or(key) } else { Ok(T::default()) }
}

fn type_named(word: &str) -> Option<Type> {
    match word.split_once('/') {
        Some((of, supertype)) => {
            of.parse().ok().filter(|of: &Type| of.room_supertypes().contains(&supertype))
        }
        None => word.parse().ok(),
    }
}
