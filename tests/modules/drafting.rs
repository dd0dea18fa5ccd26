//! A draft of a module or a rulebook, as its DM works on it.

use crate::support::*;

pub struct Draft<'a> {
    pub table: &'a Table,
    pub tool: &'static str,
    /// To the last write that succeeded.
    pub answer: Value,
}

pub fn call(
    table: &Table,
    who: &str,
    tool: &str,
    action: &str,
    payload: Value,
    revision: Value,
) -> Reply {
    let arguments = json!({
        "campaign_id": table.id, "action": action, "payload": payload,
        "expected_revision": revision, "idempotency_key": unique(),
    });
    // The envelope's revision is the campaign's, not the job's.
    table.call_with(who, tool, arguments, json!({ "base_revision": 2 }))
}

impl<'a> Draft<'a> {
    #[track_caller]
    pub fn start(table: &'a Table, tool: &'static str, payload: Value) -> Self {
        let answer = call(table, DM, tool, "start", payload, json!(null)).data()["result"].clone();
        Self { table, tool, answer }
    }

    pub fn call(&self, who: &str, action: &str, payload: Value) -> Reply {
        let payload = merged(json!({ "job_id": self.answer["job_id"] }), payload);
        call(self.table, who, self.tool, action, payload, self.answer["job"]["revision"].clone())
    }

    #[track_caller]
    pub fn read(&self, action: &str, payload: Value) -> Value {
        self.call(DM, action, payload).data()
    }

    pub fn write(&mut self, action: &str, payload: Value) -> Reply {
        let reply = self.call(DM, action, payload);
        if reply.is_ok() {
            self.answer = reply.data()["result"].clone();
        }
        reply
    }

    pub fn edit(&mut self, operation: &str, payload: Value) -> Reply {
        self.write("edit", merged(json!({ "operation": operation }), payload))
    }

    pub fn append(&mut self, content: &str) -> Reply {
        self.edit("append", json!({ "content": content }))
    }

    pub fn open(&mut self, keys: &[&str]) -> Reply {
        self.edit("visibility", json!({ "stable_keys": keys, "visibility": "public" }))
    }

    pub fn finalize(&mut self) -> Reply {
        self.write("finalize", json!({}))
    }
}
