//! What happens inside a call's transaction.

use std::sync::Arc;

use super::{Context, Domain, ToolCall};
use crate::{
    clock::Time,
    gate::{Data, layers::Permitted, tasks::Task},
    identity::{Caller, keys},
    policy::Standing,
    refusal::Refusal,
    store::Db,
};

pub type Job<D> = Permitted<Arc<ToolCall<D>>, <D as Domain>::Scope>;

/// A request about a task is judged in the phase that the task was made in.
pub fn stand<D: Domain>(
    domain: &D,
    db: &mut Db,
    caller: &Caller,
    call: &ToolCall<D>,
    about: Option<&Task>,
) -> Result<(Standing, D::Scope), Refusal> {
    let (standing, scope) = domain.resolve(db, caller, call)?;
    let phase = about.map_or(standing.phase, |task| task.phase.clone());
    Ok((Standing { phase, ..standing }, scope))
}

/// The key, the role and the phase may all have moved while a write waited its turn.
pub fn recheck<D: Domain>(
    domain: &D,
    db: &mut Db,
    job: Job<D>,
    about: Option<&Task>,
) -> Result<Job<D>, Refusal> {
    if let Some(key) = job.caller.key() {
        keys::confirm(db, key.id)?;
    }
    let (standing, scope) = stand(domain, db, &job.caller, job.permit.call(), about)?;
    job.renew(standing, scope)
}

pub fn write<D: Domain>(domain: &D, db: &mut Db, job: Job<D>) -> Result<Data, Refusal> {
    let job = recheck(domain, db, job, None)?;
    let docket = job.docket.clone();
    let data = execute(domain, db, job)?;
    docket.record_with(db)?;
    Ok(data)
}

pub fn execute<D: Domain>(domain: &D, db: &mut Db, job: Job<D>) -> Result<Data, Refusal> {
    let Permitted { docket, caller, permit, scope } = job;
    D::run(&mut Context {
        domain,
        db,
        docket: &docket,
        caller: &caller,
        permit: &permit,
        scope,
        now: Time::now(),
        delivery: <_>::default(),
        picture: None,
    })
}
