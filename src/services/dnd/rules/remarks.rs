//! What clients of SagaSmith's own server say about a call, which changes nothing here.

use serde::{Deserialize, de::IgnoredAny};

macro_rules! remarks {
    ($($name:ident)*) => {
        /// Flattened into a payload, it takes these keys and drops them. Any other is still refused.
        #[derive(Clone, Default, Deserialize)]
        #[expect(dead_code)]
        pub struct Remarks {
            $($name: Option<IgnoredAny>,)*
        }
    };
}

remarks!(accepted_candidate_ids action basis_refs decision_id description food_and_drink query reason
    resolver rest_activity_minutes rule_facts scope_id source_actor_id source_ref spell_id spell_level);
