//! Which readers an element is shown to. This depends on the element alone, so it can be indexed.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use uuid::Uuid;

use super::{element::Element, types::Type};
use crate::store::{Param, StoreError, ToParam};

/// How the text of a circle's badge starts.
pub const CIRCLE: &str = "circle:";

/// Callers choose ids, so one kind's id must never pass for another's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Badge {
    /// Every guest has this one.
    Guest,
    #[strum(to_string = "author:{0}")]
    Author(Uuid),
    #[strum(to_string = "plays:{0}")]
    Plays(Uuid),
    /// Of a guest whose Character the Collective lists.
    #[strum(to_string = "circle:{0}")]
    Circle(Uuid),

    // These readers' views need no index. They have badges so that their feeds can be reset.
    Public,
    #[strum(to_string = "contributor:{0}")]
    Contributor(Uuid),
    /// The owner's read key, which has a contributor's view.
    Borrower,
}

impl Element {
    /// The guests who see it whole for its own sake. Hiding beats all but authorship.
    pub fn audience(&self) -> BTreeSet<Badge> {
        let mut audience = BTreeSet::from_iter(self.stamp.created_by.map(Badge::Author));
        let players = |field| self.links(field).iter().copied().map(Badge::Plays);
        match self.of {
            _ if self.hidden => {}
            Type::Collective | Type::Construct | Type::Event | Type::Relation | Type::Title => {
                audience.extend(players("characters"));
            }
            Type::Narrative => {
                audience.extend(players("narrator"));
                audience.extend(self.links("collectives").iter().copied().map(Badge::Circle));
                // Any other Narrative's `characters` says only who the story is about.
                if self.is_message() {
                    audience.extend(players("characters"));
                    audience.extend(self.is_to_everyone().then_some(Badge::Guest));
                }
            }
            _ => {}
        }
        audience
    }

    pub fn is_public(&self) -> bool {
        !self.hidden && !self.is_room() && !self.is_proposed()
    }
}

impl Serialize for Badge {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl ToParam for Badge {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        Ok(Param::Text(Some(self.to_string().into())))
    }
}
