//! Calls that run as [tasks](crate::gate::tasks).
//!
//! A request about a task is read as the call that made it. So the same layers bind its envelope,
//! find its standing, decide and record.

use std::sync::Arc;

use super::{
    Builtin, Domain, ToolCall, arguments,
    job::{Job, recheck, write},
};
use crate::{
    audit,
    clock::Time,
    gate::{
        Docket, Outcome,
        tasks::{Claim, Ending, Order, Task},
    },
    identity::Caller,
    json::{self, RawValue},
    mcp::{Method, Request},
    refusal::{Kind, Refusal},
    store::{Db, Lane},
};

/// Without a key, a task could not be told from its repeat.
pub(super) fn concerns_a_task<D: Domain>(job: &Job<D>) -> bool {
    let call = job.permit.call();
    call.followed.is_some()
        || (call.tool.is_long()
            && D::idempotency_key(call).is_some()
            && job.docket.request.takes_tasks())
}

impl<D: Domain> Builtin<D> {
    pub(super) async fn read_follow_up(
        &self,
        docket: &Docket,
        caller: &Caller,
    ) -> Result<ToolCall<D>, Refusal> {
        let Request { method, name, params, .. } = &docket.request;
        let has_responses = params.get("inputResponses").is_some_and(json::is_object);
        if *method == Method::UpdateTask && !has_responses {
            return Err(Kind::InvalidParams.because("`inputResponses` must be an object."));
        }
        let (name, claim) = (name.clone(), Claim::of(docket, caller)?);
        let task = self.store.scan(move |db| Task::find(db, &name, claim, Time::now())).await?;
        docket.concerns(task.name());
        let spec = self.tools.get(task.tool.as_str());
        let spec = spec.ok_or_else(|| Refusal::internal("a task's tool is gone"))?;
        let call = arguments::read(spec, Some(&task.arguments(&docket.gate.ring)?))?;
        Ok(ToolCall { followed: Some(Box::new(task)), ..call })
    }

    pub(super) async fn run_task(self: &Arc<Self>, job: Job<D>) -> Result<Outcome, Refusal> {
        let (method, call) = (job.docket.request.method, job.permit.call().clone());
        match (method, &call.followed) {
            // No input is ever asked for.
            (Method::UpdateTask, _) => return Ok(Outcome::Done),
            (Method::GetTask, Some(task)) if !task.is_unattended(Time::now()) => {
                return Ok(Outcome::Task(Box::new(task.report()?)));
            }
            _ => {}
        }
        // Apart from the request, so that a caller who hangs up leaves no lease unused.
        let (this, workers) = (self.clone(), job.docket.gate.workers.clone());
        let attended = workers.spawn(Lane::current().run(async move {
            let domain = this.domain.clone();
            let (task, leased) = this.store.write(move |db| attend(&*domain, db, job)).await?;
            if let Some(job) = leased {
                job.docket
                    .gate
                    .workers
                    .clone()
                    .spawn(Lane::current().run(this.work(job, task.clone())));
            }
            Ok::<_, Refusal>(task)
        }));
        let task = attended.await.map_err(Refusal::internal)??;
        Ok(match method {
            Method::CallTool => Outcome::Task(Box::new(task.summary())),
            Method::GetTask => Outcome::Task(Box::new(task.report()?)),
            _ => Outcome::Done,
        })
    }

    async fn work(self: Arc<Self>, job: Job<D>, task: Task) {
        let (domain, caller) = (self.domain.clone(), job.caller.clone());
        let arguments = task.arguments(&job.docket.gate.ring).unwrap_or_default();
        let docket = job.docket.sequel(Request::call(&task.tool, arguments));
        docket.concerns(format!("work of {}", task.name()));

        let (job, begun) = (Job::<D> { docket: docket.clone(), ..job }, task.clone());
        let Err(refusal) = self.store.write(move |db| complete(&*domain, db, job, &begun)).await
        else {
            return;
        };
        docket.record(audit::Outcome::Refused, Some(&refusal));
        // The store may be back by the time that the lease runs out.
        if refusal.kind() != Kind::Busy {
            let give_up = move |db: &mut Db| {
                let (ending, now) = (Ending::of(&docket, &caller, Err(&refusal))?, Time::now());
                Ok::<_, Refusal>(task.reload(db, now)?.end(db, &caller.tenant, ending, now)?)
            };
            self.store.write(give_up).await.ok();
        }
    }
}

/// Makes, resumes or cancels the task. Gives the job back if its work is for this process.
fn attend<D: Domain>(
    domain: &D,
    db: &mut Db,
    job: Job<D>,
) -> Result<(Task, Option<Job<D>>), Refusal> {
    let (call, now) = (job.permit.call().clone(), Time::now());
    let job = recheck(domain, db, job, call.followed.as_deref())?;
    let mut task = match &call.followed {
        Some(task) => task.reload(db, now)?,
        None => order(&job)?.place(db, &job.docket.gate.ring, now)?,
    };
    if job.docket.request.method == Method::CancelTask {
        task.end(db, &job.caller.tenant, Ending::CANCELLED, now)?;
    }
    let is_leased = task.lease(db, &job.caller.tenant, now)?;
    job.docket.concerns(task.name());
    job.docket.record_with(db)?;
    Ok((task, is_leased.then_some(job)))
}

fn order<D: Domain>(job: &Job<D>) -> Result<Order<'_>, Refusal> {
    let Job::<D> { docket, caller, permit, .. } = job;
    let (call, standing) = (permit.call(), permit.standing());
    let (tenant, tool, key) = (&caller.tenant, call.spec.name, D::idempotency_key(call));
    let slot = (tenant, D::ABOUT.service, &standing.requester, &standing.resource, tool, key);
    let mut own = call.own_arguments()?;
    own.sort_all_objects();
    Ok(Order {
        tenant,
        slot: docket.gate.ring.label("task slot", &[&serde_json::to_vec(&slot)?]),
        request: serde_json::to_vec(&own)?,
        claim: Claim::of(docket, caller)?,
        tool,
        phase: standing.phase.clone(),
        arguments: docket.request.arguments.as_deref().map_or("{}", RawValue::get),
    })
}

/// The write, its record and the task's result commit together.
fn complete<D: Domain>(domain: &D, db: &mut Db, job: Job<D>, task: &Task) -> Result<(), Refusal> {
    let mut task = task.reload(db, Time::now())?;
    if !task.is_working() {
        return Err(Kind::Cancelled.because("The task has ended.").by("task has ended"));
    }
    let (docket, caller) = (job.docket.clone(), job.caller.clone());
    let ending = Ending::of(&docket, &caller, Ok(&write(domain, db, job)?))?;
    Ok(task.end(db, &caller.tenant, ending, Time::now())?)
}
