//! What a list is narrowed to.

use uuid::Uuid;

use super::View;
use crate::{
    clock::Time,
    services::worlds::{badge::Badge, element::fold, membership::Who, types::Type},
    store::{Params, like_literal},
};

/// The default is all that the caller sees.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub of: Option<Type>,
    pub name: Option<&'a str>,
    pub name_contains: Option<&'a str>,
    pub supertype: Option<&'a str>,
    pub subtype: Option<&'a str>,
    pub image_url_ends: Option<&'a str>,
    pub ids: Option<&'a [Uuid]>,
    pub created_by: Option<Who>,
    /// A field, and an id that it must hold.
    pub links_to: Option<(&'a str, Uuid)>,
    /// Of Messages: it has no recipients, even unseen, and is not one whose last was deleted.
    pub is_to_everyone: bool,
    /// Written, hidden or unhidden at or after this time.
    pub touched_since: Option<Time>,
    pub room: Presence,
    pub proposed: Presence,
    pub aids: Presence,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Presence {
    #[default]
    Included,
    LeftOut,
    Only,
}

impl<'a> Filter<'a> {
    /// What MCP shows unless it is asked for more.
    pub fn lore(with_rooms: bool, with_proposed: bool) -> Self {
        let presence = |is_wanted| if is_wanted { Presence::Included } else { Presence::LeftOut };
        Self { room: presence(with_rooms), proposed: presence(with_proposed), ..Self::default() }
    }

    pub fn kind(of: Type, supertype: &'a str) -> Self {
        Self { of: Some(of), supertype: Some(supertype), ..Self::default() }
    }

    /// The condition on `e`: that `view` sees it, and that it passes. `ids` is for the source.
    pub(super) fn sql(&self, view: &'a View, params: &mut Params<'a>) -> String {
        let grade = view.grade(params);
        let mut terms = vec![format!("{grade} > 0")];
        terms.extend(self.on_a_stub(params));
        terms.extend(self.on_the_rest(params).iter().map(|term| format!("{grade} = 2 AND {term}")));
        terms.join(" AND ")
    }

    fn on_a_stub(&self, params: &mut Params<'a>) -> Vec<String> {
        let mut terms = Vec::from_iter(self.of.map(|of| format!("e.type = {}", params.of(of))));
        terms.extend(self.name.map(|name| {
            format!("e.folded_name = {} AND e.name = {}", params.of(fold(name)), params.of(name))
        }));
        let part = self.name_contains.map(|part| format!("%{}%", like_literal(&fold(part))));
        let end = self.image_url_ends.map(|end| format!("%{}", like_literal(end)));
        for (column, pattern) in [("folded_name", part), ("image_url", end)] {
            terms
                .extend(pattern.map(|it| format!(r"e.{column} LIKE {} ESCAPE '\'", params.of(it))));
        }
        for (column, value) in
            [("folded_supertype", self.supertype), ("folded_subtype", self.subtype)]
        {
            terms.extend(value.map(|value| match fold(value.trim()) {
                value if value.is_empty() => format!("e.{column} = ''"),
                // A partial index is used only if its own condition is spelt out.
                value => format!("e.{column} = {} AND e.{column} <> ''", params.of(value)),
            }));
        }
        terms.extend(self.touched_since.map(|time| format!("e.feed_at >= {}", params.of(time))));
        let marks = [("is_room", self.room), ("is_proposed", self.proposed), ("is_aid", self.aids)];
        terms.extend(marks.into_iter().filter_map(|(column, presence)| match presence {
            Presence::Included => None,
            Presence::LeftOut => Some(format!("e.{column} = 0")),
            Presence::Only => Some(format!("e.{column} = 1")),
        }));
        terms
    }

    /// A stub withholds what these ask about, so it passes none of them.
    fn on_the_rest(&self, params: &mut Params<'a>) -> Vec<String> {
        let link = "SELECT 1 FROM links WHERE world = e.world AND source = e.id AND field =";
        let author = self.created_by.map(|Who(author)| match author {
            Some(member) => format!("e.created_by = {}", params.of(member)),
            None => "e.created_by IS NULL".into(),
        });
        let with = self.links_to.map(|(field, target)| {
            format!("EXISTS ({link} {} AND target = {})", params.of(field), params.of(target))
        });
        // The mark of deleted recipients shows only in the grants, and a hidden Message has none.
        let to_everyone = self.is_to_everyone.then(|| {
            format!(
                "NOT EXISTS ({link} 'characters') AND (e.hidden = 1 OR EXISTS (SELECT 1 FROM grants
                     WHERE element = e.key AND badge = {} LIMIT 1 OFFSET 0))",
                params.of(Badge::Guest)
            )
        });
        [author, with, to_everyone].into_iter().flatten().collect()
    }
}
