//! The log of events. It is only ever added to, and a branch is a few spans of it.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::event::{Event, Logged, NewEvent, Reader};
use crate::{
    clock::Time,
    refusal::{Kind, Refusal},
    services::dnd::access::Seat,
    store::{Db, Json, StoreError},
};

const MOST_EVENTS: i64 = 100_000;

/// Its oldest and newest event, by number.
pub(super) type Span = (i64, i64);

/// The newest events that the seat may see, oldest first, and without transcripts.
pub fn recent(db: &mut Db, seat: &Seat, most: usize) -> Result<Vec<Event>, Refusal> {
    let (campaign, reader) = (seat.campaign.id, Reader::from(seat));
    let spans = spans(db, campaign, i64::MAX)?;
    let numbers = newest(db, campaign, &spans, &reader, most)?;
    let brief = |number| {
        let (_, mut logged) = load(db, campaign, number)?;
        logged.event.transcript.clear();
        Ok(reader.view(campaign, number, logged)?)
    };
    numbers.into_iter().rev().map(brief).collect()
}

/// Gives the event as a DM sees it.
pub(super) fn add(
    db: &mut Db,
    campaign: Uuid,
    now: Time,
    mut event: NewEvent,
) -> Result<Event, Refusal> {
    let number = next_number(db, campaign)?;
    if number > MOST_EVENTS {
        let message = format!("The log is full: a campaign holds {MOST_EVENTS} events at most.");
        return Err(Kind::TooLarge.because(message));
    }
    event.actors.sort();
    event.actors.dedup();
    let logged = Logged { id: Uuid::new_v4(), created_at: now, event };
    let insert = "INSERT INTO events (campaign, number, mark, event) VALUES (?1, ?2, ?3, ?4)
                  ON CONFLICT (campaign, mark) DO NOTHING";
    let mark = || i64::from(rand::random::<u32>());
    while db.execute(insert, &[&campaign, &number, &mark(), &Json(&logged)])? == 0 {}
    for reader in logged.event.readers() {
        let target = "event_readers (campaign, reader, number)";
        db.insert_all(target, &[[&campaign, &reader, &number]])?;
    }
    let extend = "UPDATE event_spans SET newest = ?2 WHERE campaign = ?1 AND newest = ?2 - 1";
    if db.execute(extend, &[&campaign, &number])? == 0 {
        db.insert_all("event_spans (campaign, oldest, newest)", &[[&campaign, &number, &number]])?;
    }
    Ok(Reader::Dm.view(campaign, number, logged)?)
}

fn next_number(db: &mut Db, campaign: Uuid) -> Result<i64, StoreError> {
    Ok(db.number("SELECT max(number) FROM events WHERE campaign = ?1", &[&campaign])? + 1)
}

/// The current branch before an event, newest first.
pub(super) fn spans(db: &mut Db, campaign: Uuid, before: i64) -> Result<Vec<Span>, StoreError> {
    let sql = "SELECT oldest, newest FROM event_spans WHERE campaign = ?1 AND oldest < ?2
               ORDER BY newest DESC";
    let spans: Vec<Span> = db.rows(sql, &[&campaign, &before])?;
    Ok(spans.into_iter().map(|(oldest, newest)| (oldest, newest.min(before - 1))).collect())
}

/// The numbers of the reader's newest events, newest first. Hidden ones cost no time.
pub(super) fn newest(
    db: &mut Db,
    campaign: Uuid,
    spans: &[Span],
    reader: &Reader,
    most: usize,
) -> Result<Vec<i64>, StoreError> {
    let sql = "SELECT number FROM event_readers
               WHERE campaign = ?1 AND reader = ?2 AND number BETWEEN ?3 AND ?4
               ORDER BY number DESC LIMIT ?5";
    let (names, mut found) = (reader.names(), BTreeSet::new());
    for (oldest, newest) in spans {
        let wanted = most.saturating_sub(found.len()) as i64;
        for name in names.iter().filter(|_| wanted > 0) {
            found.extend(db.rows::<i64>(sql, &[&campaign, name, oldest, newest, &wanted])?);
        }
    }
    Ok(found.into_iter().rev().take(most).collect())
}

/// Gives its mark too.
pub(super) fn load(db: &mut Db, campaign: Uuid, number: i64) -> Result<(u32, Logged), Refusal> {
    let sql = "SELECT mark, event FROM events WHERE campaign = ?1 AND number = ?2";
    let row: Option<(i64, Json<Logged>)> = db.row(sql, &[&campaign, &number])?;
    let (mark, Json(logged)) = row.ok_or_else(|| Refusal::internal("an event is missing"))?;
    Ok((mark as u32, logged))
}

/// The number of the event with that mark, while it is on the current branch.
pub(super) fn marked(db: &mut Db, campaign: Uuid, mark: u32) -> Result<Option<i64>, StoreError> {
    db.row(
        "SELECT number FROM events CROSS JOIN event_spans
         WHERE events.campaign = ?1 AND mark = ?2
           AND event_spans.campaign = ?1 AND number BETWEEN oldest AND newest",
        &[&campaign, &i64::from(mark)],
    )
}
