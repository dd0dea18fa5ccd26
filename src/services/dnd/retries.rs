//! Writes that apply once: the revision guard, and the stored reply that answers a retry.

use sha2::{Digest as _, Sha256};
use uuid::Uuid;

use super::{
    Dnd,
    access::{Membership, Seat},
    arguments::{CAMPAIGN_REVISION, IDEMPOTENCY_KEY, REVISION, Revision},
    campaign::{Campaign, Phase},
};
use crate::{
    gate::builtin::{Access, Context, ToolCall},
    identity::Tenant,
    json::{Raw, RawValue},
    keyring::Digest,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError},
};

/// A large answer, such as a fight's, is kept for so many revisions. Its key stays used for good.
pub const KEPT_REVISIONS: i64 = 1000;
const FINGERPRINT: &str = "request";
const SMALL_REPLY_BYTES: i64 = 4096;

/// One principal's use of one idempotency key, with one tool, in one campaign.
#[derive(Clone, Copy)]
pub struct Slot(Digest);

#[derive(Clone)]
pub struct Stored {
    pub campaign: Uuid,
    pub phase: Phase,
    fingerprint: Digest,
    revision: Option<i64>,
    reply: String,
    branch: Option<Uuid>,
    rights: Option<Membership>,
}

impl FromRow for Stored {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((campaign, phase, fingerprint), revision, reply, branch) = row.get()?;
        Ok(Self { campaign, phase, fingerprint, revision, reply, branch, rights: row.json()? })
    }
}

impl Slot {
    pub fn of(
        call: &ToolCall<Dnd>,
        tenant: &Tenant,
        principal: &str,
        campaign: Option<Uuid>,
    ) -> Option<Self> {
        let key =
            call.common.idempotency_key.as_ref().filter(|_| call.access() == Access::Write)?;
        let parts = serde_json::to_vec(&(tenant, campaign, principal, call.spec.name, key)).ok()?;
        Some(Self(Sha256::digest(parts).into()))
    }

    pub fn load(self, db: &mut Db) -> Result<Option<Stored>, StoreError> {
        db.row(
            "SELECT campaign, phase, fingerprint, revision, reply, branch, rights
             FROM campaign_replies WHERE slot = ?1",
            &[&self.0],
        )
    }
}

/// Runs the call, or answers it as before. Gives the revision that it committed, if it did.
pub fn run_once(context: &mut Context<Dnd>) -> Result<(Raw, Option<i64>), Refusal> {
    let call = context.call();
    let is_keyed = call.spec.common.contains(&IDEMPOTENCY_KEY) || context.scope.retry.is_some();
    if call.access() != Access::Write || !is_keyed {
        return Ok((call.run(context)?, None));
    }
    let (slot, stored) = context.scope.retry.take().ok_or_else(|| required(IDEMPOTENCY_KEY))?;
    let (ring, request) = (&context.docket.gate.ring, request(context)?);
    if let Some(stored) = stored {
        if !ring.made(&stored.fingerprint, FINGERPRINT, &[&request]) {
            let message = "That `idempotency_key` was used for another request. Use a new one.";
            return Err(Refusal::invalid(IDEMPOTENCY_KEY, message).by("idempotency"));
        }
        let Seat { campaign, membership: rights, .. } = context.scope.seat()?;
        // Its answer may no longer be true, and to run it again could apply it twice.
        if stored.branch.is_some_and(|branch| branch != campaign.branch) {
            let message = "That write was applied before a snapshot was restored. Read the current \
                           state, and use a new `idempotency_key` if it is still needed.";
            return Err(Refusal::invalid(IDEMPOTENCY_KEY, message).by("idempotency"));
        }
        if stored.reply.is_empty() {
            let message = "That write was applied long ago, and its answer is no longer kept. Read \
                           the current state.";
            return Err(Refusal::invalid(IDEMPOTENCY_KEY, message).by("idempotency"));
        }
        if stored.rights.is_some_and(|then| !rights.sees_as_much_as(&then)) {
            let message = "That write was applied, and its answer shows more than you may now \
                           see. Read the current state.";
            return Err(Kind::Forbidden.because(message).by("idempotency"));
        }
        return Ok((RawValue::from_string(stored.reply)?, stored.revision));
    }

    let before = context.scope.seat.as_ref().map(|seat| &seat.campaign);
    before.iter().try_for_each(|campaign| check_guard(call, campaign))?;
    let (phase, revision) = before.map_or((Phase::Lobby, 0), |then| (then.phase, then.revision));
    let had_a_campaign = before.is_some();
    let reply = call.run(context)?;
    if context.scope.wrote_nothing {
        return Ok((reply, None));
    }
    let Seat { campaign: after, membership, .. } = context.scope.seat()?;
    let committed = (after.revision != revision).then_some(after.revision);
    let (branch, rights) = (had_a_campaign.then_some(after.branch), Json(membership));
    let (text, tool, key) = (reply.get(), call.spec.name, idempotency_key(context));
    context.db.insert_all(
        "campaign_replies (slot, campaign, fingerprint, phase, revision, reply, branch, rights, \
         tool, idempotency_key)",
        &[[
            &slot.0,
            &after.id,
            &ring.digest(FINGERPRINT, &[&request]),
            &phase,
            &committed,
            &text,
            &branch,
            &rights,
            &tool,
            &key,
        ]],
    )?;
    if let Some(old) = committed.map(|it| it - KEPT_REVISIONS).filter(|old| *old > 0) {
        let sql = "UPDATE campaign_replies SET reply = ''
                   WHERE campaign = ?1 AND revision = ?2 AND octet_length(reply) > ?3";
        context.db.execute(sql, &[&after.id, &old, &SMALL_REPLY_BYTES])?;
    }
    Ok((reply, committed))
}

pub fn idempotency_key<'a>(context: &Context<'a, Dnd>) -> &'a str {
    context.call().common.idempotency_key.as_deref().unwrap_or_default()
}

/// Keyed, since the arguments may hold a dice seed.
pub fn fingerprint(context: &Context<Dnd>) -> serde_json::Result<Digest> {
    Ok(context.docket.gate.ring.digest(FINGERPRINT, &[&request(context)?]))
}

/// What a repeat of a call has in common with it.
fn request(context: &Context<Dnd>) -> serde_json::Result<Vec<u8>> {
    let mut arguments = context.call().own_arguments()?;
    arguments.as_object_mut().and_then(|own| own.shift_remove(REVISION));
    let payload = arguments.get_mut("payload").and_then(|payload| payload.as_object_mut());
    payload.and_then(|payload| payload.shift_remove("expected_conversation_revision"));
    arguments.sort_all_objects();
    serde_json::to_vec(&arguments)
}

fn check_guard(call: &ToolCall<Dnd>, campaign: &Campaign) -> Result<(), Refusal> {
    campaign.check_branch("branch_id", call.common.branch_id)?;
    let guards = [REVISION, CAMPAIGN_REVISION];
    let Some(guard) = guards.into_iter().find(|guard| call.spec.common.contains(guard)) else {
        return Ok(());
    };
    check_revision(guard, call.common.expected_revision(), "campaign", campaign.revision)
}

/// For the campaign, and for whatever counts its own revisions.
pub fn check_revision(
    guard: &str,
    expected: Option<Revision>,
    what: &str,
    revision: i64,
) -> Result<(), Refusal> {
    let expected = expected.ok_or_else(|| required(guard))?.get();
    if expected == revision {
        return Ok(());
    }
    let message =
        format!("Stale revision: `{guard}` is {expected}, and the {what} is at {revision}.");
    Err(Kind::StaleRevision.because(message).by("revision"))
}

fn required(argument: &str) -> Refusal {
    Refusal::invalid(argument, format!("This write needs `{argument}`."))
}
