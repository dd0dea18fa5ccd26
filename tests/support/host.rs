//! Signs envelopes as a SagaSmith Host does, with none of the gateway's own code.

use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Host {
    pub secret: String,
}

/// So many seconds from now, in the form that is signed.
pub fn time(seconds: i64) -> String {
    let time = Timestamp::now() + SignedDuration::from_secs(seconds);
    time.strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
}

pub fn unique() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// `base` with the members of `changes` put in.
pub fn merged(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

impl Host {
    pub fn sign(&self, mut fields: Value) -> Value {
        fields.sort_all_objects();
        let mac = Hmac::<sha2::Sha256>::new_from_slice(self.secret.as_bytes()).unwrap();
        let signature = mac.chain_update(fields.to_string()).finalize().into_bytes();
        fields["signature"] = const_hex::encode(signature).into();
        fields
    }

    pub fn v2(&self, requester: &str, campaign: &str, tool: &str, changes: Value) -> Value {
        let fields = json!({
            "schema": "sagasmith.auth-context/v2", "issuer": "sagasmith-web",
            "target_service": "sagasmith-dnd-mcp", "authorized_audience": "sagasmith-dnd-mcp",
            "caller_principal": "service:sagasmith-web",
            "workload_identity": "workload:room-turn-worker",
            "requester_principal": requester, "resource_owner_principal": requester,
            "acting_host_principal": "agent:narrator", "acting_character_id": "",
            "allowed_operations": [tool], "conversation_principal": "service:room:7",
            "tenant_id": "", "campaign_id": if campaign.is_empty() { "local:7" } else { campaign },
            "room_turn_id": "turn-7", "base_revision": 0, "principal_source": "trusted-host",
            "issued_at": time(0), "expires_at": time(300), "nonce": unique(),
        });
        self.sign(merged(fields, changes))
    }

    pub fn v1(&self, actor: &str, campaign: &str, changes: Value) -> Value {
        let fields = json!({
            "schema": "sagasmith.auth-context/v1", "host": "sagasmith-service",
            "channel": "service", "actor_principal": actor, "tenant_id": "",
            "conversation_principal": "service:control-plane", "campaign_id": campaign,
            "session_id": "service:7", "principal_source": "trusted-host",
            "authorization_epoch": 0, "issued_at": time(0), "nonce": unique(),
        });
        self.sign(merged(fields, changes))
    }
}
