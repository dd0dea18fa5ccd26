//! The Characters that a caller may pick, or give to someone.

use uuid::Uuid;

use super::View;
use crate::{
    refusal::{Kind, Refusal},
    services::worlds::{element::Element, types::Type},
    store::Db,
};

impl View {
    /// A Character that the caller sees whole, and that someone could start to play. `param` names it.
    pub fn playable(&self, db: &mut Db, id: Uuid, param: &str) -> Result<Element, Refusal> {
        let seen =
            self.find_any(db, id)?.filter(|it| it.element.of == Type::Character && !it.known_of);
        match seen.map(|seen| seen.element) {
            None => Err(Refusal::invalid(param, format!("`{param}`: character '{id}' not found."))),
            Some(character) if character.hidden => Err(Kind::CharacterHidden
                .because("A hidden Character cannot be picked.")
                .about(param)),
            Some(character) => Ok(character),
        }
    }
}
