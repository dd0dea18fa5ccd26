//! What a proposal would change in one field.

use std::{collections::HashSet, time::Instant};

use similar::{ChangeTag, TextDiff};
use uuid::Uuid;

use super::values::{Content, Labels};

#[derive(Default)]
pub struct Sides {
    pub before: Vec<Piece>,
    pub after: Vec<Piece>,
}

pub struct Piece {
    pub text: String,
    /// Whether the other side lacks it.
    pub differs: bool,
}

impl Sides {
    /// Past the `deadline`, texts are still shown whole, with more of them marked.
    pub fn of(before: &Content, after: &Content, labels: &Labels, deadline: Instant) -> Self {
        let (Content::Text(before), Content::Text(after)) = (before, after) else {
            let (before, after) = (before.links(), after.links());
            return Self {
                before: named(before, after, labels),
                after: named(after, before, labels),
            };
        };
        let mut sides = Self::default();
        for change in
            TextDiff::configure().deadline(deadline).diff_words(before, after).iter_all_changes()
        {
            let differs = change.tag() != ChangeTag::Equal;
            if change.tag() != ChangeTag::Insert {
                append(&mut sides.before, change.value(), differs);
            }
            if change.tag() != ChangeTag::Delete {
                append(&mut sides.after, change.value(), differs);
            }
        }
        sides
    }
}

fn named(ids: &[Uuid], others: &[Uuid], labels: &Labels) -> Vec<Piece> {
    let (others, mut pieces) = (HashSet::<&Uuid>::from_iter(others), Vec::new());
    for id in ids {
        if !pieces.is_empty() {
            append(&mut pieces, ", ", false);
        }
        append(&mut pieces, &labels.name(id), !others.contains(id));
    }
    pieces
}

fn append(pieces: &mut Vec<Piece>, text: &str, differs: bool) {
    // A space between two changed words is marked with them, so that they read as one change.
    if let [.., changed, space] = pieces.as_mut_slice()
        && differs
        && space.text == " "
    {
        changed.text.push(' ');
        pieces.pop();
    }
    match pieces.last_mut() {
        Some(last) if last.differs == differs => last.text.push_str(text),
        _ => pieces.push(Piece { text: text.into(), differs }),
    }
}
