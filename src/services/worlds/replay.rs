//! `Idempotency-Key`: a repeated request gets its first answer, and writes nothing.

use uuid::Uuid;

use crate::{
    clock::Time,
    gate::{
        Data, Delivery,
        builtin::{Context, Domain},
    },
    json::{self, Fields, Members, RawValue, Text},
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
    let (ring, request) = (&context.docket.gate.ring, [sent.name.as_bytes(), arguments.as_bytes()]);
    let stored: Option<([u8; 32], Option<String>)> = context.db.row(
        "SELECT request, answer FROM replays
         WHERE credential = ?1 AND name = ?2 AND stored_at > ?3",
        &[&credential, &name, &context.now.plus_days(-DAYS_KEPT)],
    )?;
    let spent = |why| Err(Kind::IdempotencyError.because(why).about("Idempotency-Key"));
    match stored {
        Some((first, _)) if !ring.made(&first, "replay", &request) => {
            spent("This Idempotency-Key was used for another request.")
        }
        Some((_, None)) => spent("The proposal that this Idempotency-Key made has been withdrawn."),
        Some((_, Some(answer))) => Ok(Data {
            delivery: Delivery { is_replay: true, ..Delivery::default() },
            ..RawValue::from_string(answer)?.into()
        }),
        None => {
            let (data, request) = (context.run()?, ring.digest("replay", &request));
            let proposal = Members::of(&data.json).and_then(|it| Fields::of(it.get("proposal")?));
            let proposal = proposal.and_then(|it| it.read::<Uuid>("id"));
            context.db.execute(
                "INSERT INTO replays VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (credential, name)
                 DO UPDATE SET request = ?3, stored_at = ?4, proposal = ?5, answer = ?6",
                &[&credential, &name, &request, &context.now, &proposal, &data.json.get()],
            )?;
            Ok(data)
        }
    }
}

/// Its answer quotes the element, so proposing and withdrawing would otherwise fill the disk.
pub fn forget_proposal(db: &mut Db, id: Uuid) -> Result<(), StoreError> {
    db.execute("UPDATE replays SET answer = NULL WHERE proposal = ?1", &[&id]).map(drop)
}

pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
    db.execute("DELETE FROM replays WHERE stored_at <= ?1", &[&now.plus_days(-DAYS_KEPT)]).map(drop)
}
