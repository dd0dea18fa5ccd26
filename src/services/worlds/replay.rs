//! `Idempotency-Key`: a repeated request gets its first answer, and writes nothing.

use crate::{
    clock::Time,
    gate::{
        Data, Delivery,
        builtin::{Context, Domain},
    },
    json::{self, RawValue, Text},
    refusal::{Kind, Refusal},
    store::{Db, StoreError},
};

const DAYS_KEPT: i64 = 1;

pub type IdempotencyKey = Text<1, 200>;

/// Runs the call. A key is its credential's own, so nobody is handed another's view. Writes run
/// one at a time, so a repeat never meets its first still under way.
pub fn run<D: Domain>(
    context: &mut Context<D>,
    key: Option<&IdempotencyKey>,
) -> Result<Data, Refusal> {
    let Some((name, credential)) = key.map(|key| &**key).zip(context.caller.credential_id()) else {
        return context.run();
    };
    let sent = &context.docket.request;
    let arguments = json::compact(sent.arguments.as_deref().map_or("", RawValue::get));
    let request = context
        .docket
        .gate
        .ring
        .records
        .digest("replay", &[sent.name.as_bytes(), arguments.as_bytes()]);
    let stored: Option<([u8; 32], String)> = context.db.row(
        "SELECT request, answer FROM replays
         WHERE credential = ?1 AND name = ?2 AND stored_at > ?3",
        &[&credential, &name, &context.now.plus_days(-DAYS_KEPT)],
    )?;
    match stored {
        Some((first, answer)) if first == request => Ok(Data {
            delivery: Delivery { is_replay: true, ..Delivery::default() },
            ..RawValue::from_string(answer)?.into()
        }),
        Some(_) => Err(Kind::IdempotencyError
            .because("This Idempotency-Key was used for another request.")
            .about("Idempotency-Key")),
        None => {
            let data = context.run()?;
            context.db.execute(
                "INSERT INTO replays VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT (credential, name)
                 DO UPDATE SET request = ?3, stored_at = ?4, answer = ?5",
                &[&credential, &name, &request, &context.now, &data.json.get()],
            )?;
            Ok(data)
        }
    }
}

pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
    db.execute("DELETE FROM replays WHERE stored_at <= ?1", &[&now.plus_days(-DAYS_KEPT)]).map(drop)
}
