//! Calls that arrive together go through each stage together.
//!
//! One call runs more code than a core's caches hold, so calls that run one after the other each
//! find all of it cold. If each gives way between stages, the next finds that stage's code warm.
//! Nothing ever waits: giving way lets only what is ready go first.

use std::{cell::Cell, future::poll_fn, mem, task::Poll};

thread_local! {
    /// How often a call has given way on this thread.
    static TURNS: Cell<usize> = const { Cell::new(0) };
    /// Whether another call did, while the last one stood aside.
    static IS_CROWDED: Cell<bool> = const { Cell::new(false) };
}

/// How many turns a thread gives before it looks at its sockets again. With tokio's own 61, new
/// calls would cut into a cohort.
pub const TURNS_BETWEEN_POLLS: u32 = 512;

/// For a call that has just arrived, or come back from the disk or an upstream: gives way, and so
/// finds out whether it has company.
pub async fn join() {
    let turn = TURNS.get().wrapping_add(1);
    TURNS.set(turn);
    give_way().await;
    IS_CROWDED.set(TURNS.get() != turn);
}

/// Between two stages. A call with no company goes straight on.
pub async fn keep_step() {
    if IS_CROWDED.get() {
        join().await;
    }
}

/// Goes to the back of the queue. Tokio's `yield_now` would also poll the sockets.
async fn give_way() {
    let mut has_given_way = false;
    poll_fn(|context| match mem::replace(&mut has_given_way, true) {
        true => Poll::Ready(()),
        false => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        task::{Context, Waker},
    };

    use futures_util::future;

    use super::*;

    #[test]
    fn calls_in_company_take_each_stage_in_turn_and_a_lone_one_gives_way_once() {
        let order = Cell::new(String::new());
        let call = async |stages: &str| {
            join().await;
            for stage in stages.chars() {
                order.set(format!("{}{stage}", order.take()));
                keep_step().await;
            }
        };
        let context = &mut Context::from_waker(Waker::noop());
        let mut both = pin!(future::join(call("abc"), call("ABC")));
        while both.as_mut().poll(context).is_pending() {}
        assert_eq!(order.take(), "aAbBcC");

        let mut alone = pin!(call("abc"));
        assert!(alone.as_mut().poll(context).is_pending());
        assert!(alone.as_mut().poll(context).is_ready());
    }
}
