//! A reader's place in the feed, and the epoch of the view that it was reached in.

use std::{fmt, str::FromStr};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{
    keyring::KeyRing,
    refusal::{Kind, Refusal},
    services::worlds::{
        membership::{self, Role},
        view::{Position, View},
    },
    store::{Db, Json, StoreError},
};

/// `<seq>:<id>`, and after that a `:<seal>` for a reader who does not see everything.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub at: Position,
    seal: Option<Seal>,
}

#[derive(Clone, Copy, PartialEq)]
struct Seal {
    /// The world's head when the walk began. Hides before that are none of the reader's business,
    /// so the reader must not be able to lower it.
    start: i64,
    moves: i64,
    proof: u64,
}

/// The state of a view that is not the whole world.
#[derive(Clone, Copy)]
pub struct Epoch {
    pub number: i64,
    moves: i64,
    /// Whether its last move was the reader's own.
    is_after_a_move: bool,
}

#[derive(Clone, Copy, Serialize, schemars::JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    /// The reader's own role or Character changed. A mirror keeps what a new walk omits.
    Role,
    /// Something left or entered its view. A mirror drops what a new walk omits.
    View,
}

impl Epoch {
    /// `None` for a keeper.
    pub fn of(db: &mut Db, view: &View) -> Result<Option<Self>, StoreError> {
        if view.role.is_keeper() {
            return Ok(None);
        }
        let (badges, elements) = view.basis(db)?;
        let shifts: Vec<(String, i64)> = db.rows(
            "SELECT badge, times FROM shifts
             WHERE world = ?1 AND badge IN (SELECT value FROM json_each(json(?2))) ORDER BY badge",
            &[&view.world, &Json(badges)],
        )?;
        let roster = match view.role {
            Role::Guest => Vec::from_iter(membership::list(db, view.world)?.iter().map(|it| it.id)),
            _ => Vec::new(),
        };
        let sql = "SELECT moves, moved_to FROM members WHERE world = ?1 AND id = ?2";
        let (moves, moved_to): (i64, Option<i64>) =
            db.row(sql, &[&view.world, &view.member])?.unwrap_or_default();
        let digest = Sha256::digest(Json((moves, shifts, elements, roster)).text()?);
        // Six bytes, so that JavaScript reads the number exactly.
        let number = digest.iter().take(6).fold(0, |number, byte| number << 8 | i64::from(*byte));
        Ok(Some(Self { number, moves, is_after_a_move: moved_to == Some(number) }))
    }

    pub fn reason(self) -> Reason {
        if self.is_after_a_move { Reason::Role } else { Reason::View }
    }

    fn seal(self, ring: &KeyRing, view: &View, start: i64) -> Seal {
        let digest = ring.digest("feed", &[&self.sealed(view, start)]);
        let proof = u64::from_be_bytes(digest.first_chunk().copied().unwrap_or_default());
        Seal { start, moves: self.moves, proof }
    }

    fn honours(self, ring: &KeyRing, view: &View, Seal { start, moves, proof }: Seal) -> bool {
        moves == self.moves
            && ring.honours(&proof.to_be_bytes(), "feed", &[&self.sealed(view, start)])
    }

    fn sealed(self, view: &View, start: i64) -> Vec<u8> {
        let numbers = [view.world.0, start, self.number].map(i64::to_be_bytes);
        [numbers.as_flattened(), view.member.unwrap_or_default().as_bytes()].concat()
    }
}

impl Cursor {
    /// The cursor that a walk goes on from: this one, or a new one if it is at the very start.
    pub(super) fn checked(
        self,
        ring: &KeyRing,
        view: &View,
        epoch: Option<Epoch>,
        head: i64,
    ) -> Result<Self, Refusal> {
        let reason = match (self.seal, epoch) {
            // It is from another server, or from before a restore, and would skip what is to come.
            _ if self.at.seq > head => Reason::View,
            (None, None) => return Ok(self),
            (None, Some(epoch)) if self.at.seq == 0 => {
                return Ok(Self { seal: Some(epoch.seal(ring, view, head)), ..self });
            }
            (Some(seal), Some(epoch)) if epoch.honours(ring, view, seal) => {
                // Sealed again, so that a walk outlives the keys that it began under.
                return Ok(Self { seal: Some(epoch.seal(ring, view, seal.start)), ..self });
            }
            (Some(seal), Some(epoch)) if seal.moves == epoch.moves => Reason::View,
            _ => Reason::Role,
        };
        let (reason, mirror) = match reason {
            Reason::Role => (reason.into(), "Keep"),
            Reason::View => (reason.into(), "Drop"),
        };
        let message = format!(
            "What you can see has changed (reason {reason}). Pull again from the start, with no \
             cursor. {mirror} whatever the new walk leaves out."
        );
        Err(Kind::ResyncRequired.because(message).about("since").for_reason(reason))
    }

    pub(super) fn start(self) -> i64 {
        self.seal.map_or(0, |seal| seal.start)
    }

    pub(super) fn moved_to(self, at: Position) -> Self {
        Self { at, ..self }
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let Some((at, seal)) = text.rsplit_once(':').filter(|(at, _)| at.contains(':')) else {
            let at = if text.is_empty() { Position::default() } else { text.parse()? };
            return Ok(Self { at, seal: None });
        };
        let [start, moves, proof] = Vec::from_iter(seal.split('.')).try_into().map_err(drop)?;
        let start = start.parse().map_err(drop)?;
        let moves = moves.parse().map_err(drop)?;
        let proof = u64::from_str_radix(proof, 16).map_err(drop)?;
        Ok(Self { at: at.parse()?, seal: Some(Seal { start, moves, proof }) })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.at.fmt(f)?;
        let seal = |Seal { start, moves, proof }| write!(f, ":{start}.{moves}.{proof:x}");
        self.seal.map_or(Ok(()), seal)
    }
}
