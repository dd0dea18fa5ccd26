//! Seeded properties of the envelope normaliser, the request parser, and paths.

use loregate::{
    identity::envelope::{Envelope, Fault},
    json::to_raw_value,
    keyring::DigestKey,
    mcp::{self, Body, Message},
    policy::{decoded_uri, is_within},
};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::*;

const SECRET: &str = "a secret that is only for these tests";
const PADDING: &str = "[ \t\n\u{1c}\u{1f}\u{85}\u{a0}\u{2028}\u{3000}]{0,3}";
/// Any text that trimming leaves alone.
const CORE: &str = "(?s)[a-z\u{200b}\u{feff}].{0,20}[a-z\u{200b}\u{feff}]";

fn parse(envelope: &Value) -> Option<Envelope> {
    Envelope::parse(&to_raw_value(envelope).unwrap()).ok()
}

fn verifies(envelope: &Value) -> bool {
    parse(envelope).is_some_and(|it| it.is_signed_by(&DigestKey::new(SECRET.as_bytes()).unwrap()))
}

fn signed(changes: Value) -> Value {
    let fixed = json!({ "nonce": "n", "issued_at": "2027-01-01T00:00:00+00:00", "expires_at": "2027-01-01T00:05:00+00:00" });
    Host { secret: SECRET.into() }.v2(DM, "c", "tool", merged(fixed, changes))
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(json!(null)),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,12}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("(?s).{0,4}", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn call_with(arguments: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"t","arguments":{arguments}}}}}"#
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_path_is_within_a_folder_only_if_a_server_would_resolve_it_there(
        path in "(/srv/open)?(/(\\.|\\.\\.|open|opener|srv|x|) ?'?){0,5}",
    ) {
        let mut resolved = Vec::new();
        for step in path.trim_end_matches([' ', '\'']).split('/') {
            match step {
                ".." => drop(resolved.pop()),
                "" | "." => {}
                step => resolved.push(step),
            }
        }
        if let Ok(is_within) = is_within(&path, "/srv/open/") {
            prop_assert_eq!(is_within, resolved.starts_with(&["srv", "open"]));
        } else {
            prop_assert!(path.contains("..") || path.ends_with([' ', '\'']) || path.is_empty());
        }
    }

    #[test]
    fn a_uri_is_judged_alike_however_much_of_it_is_escaped(
        path in "[a-z./ é]{0,12}", escaped in prop::collection::vec(any::<bool>(), 24),
    ) {
        let spell = |(letter, is_escaped): (char, bool)| match is_escaped {
            true => letter.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
            false => letter.to_string(),
        };
        let spelt: String = path.chars().zip(escaped).map(spell).collect();
        let plain = decoded_uri(&format!("note://host/{path}/x"));
        prop_assert_eq!(&decoded_uri(&format!("NOTE://host/{spelt}/x")), &plain);
        prop_assert!(plain.is_none_or(|uri| uri.split('/').all(|step| step != "..")));
    }

    #[test]
    fn padding_order_and_zone_do_not_change_what_was_signed(
        (text, before, after) in (CORE, PADDING, PADDING),
        operations in prop::collection::btree_set(CORE, 1..5),
        (micros, hours, revision) in (1..1_000_000, -12..=12_i8, any::<u64>()),
    ) {
        let issued = format!("2027-01-01T00:00:00.{micros:06}+00:00");
        let normal = signed(json!({
            "requester_principal": text, "allowed_operations": operations,
            "issued_at": issued, "base_revision": revision,
        }));
        let zone = jiff::tz::offset(hours);
        let on_the_wire = merged(normal.clone(), json!({
            "requester_principal": format!("{before}{text}{after}"),
            "allowed_operations": Vec::from_iter(operations.iter().rev()),
            "issued_at": issued.parse::<jiff::Timestamp>()?.display_with_offset(zone).to_string(),
            "tenant_id": null,
        }));
        prop_assert!(verifies(&normal) && verifies(&on_the_wire));
        let parsed = parse(&on_the_wire).unwrap();
        prop_assert_eq!(parsed.requester(), text);
    }

    #[test]
    fn no_other_value_of_any_field_verifies(field in 0..21_usize, value in any_json()) {
        let mut envelope = signed(json!({ "tenant_id": "t", "acting_character_id": "a" }));
        let place = envelope.as_object_mut().unwrap().values_mut().nth(field).unwrap();
        prop_assume!(*place != value);
        *place = value;
        prop_assert!(!verifies(&envelope));
    }

    #[test]
    fn arguments_reach_the_service_byte_for_byte(value in any_json(), pretty: bool) {
        let arguments = json!({ "a": value });
        let arguments = if pretty { format!("{arguments:#}") } else { arguments.to_string() };
        let Body::One(Ok(Message::Request(request))) = mcp::parse(call_with(&arguments).as_bytes(), None, 1) else {
            return Err(TestCaseError::fail("refused"));
        };
        let received = request.arguments.unwrap();
        prop_assert_eq!(received.get(), &arguments);
        prop_assert_eq!(loregate::json::compact(&arguments), json!({ "a": value }).to_string());
    }

    #[test]
    fn a_duplicate_key_is_refused_at_any_depth_and_in_any_spelling(
        (key, first, second, depth) in ("[a-zé]{1,6}", any_json(), any_json(), 0..6),
    ) {
        let escaped: String = key.chars().map(|letter| format!("\\u{:04x}", letter as u32)).collect();
        let twice = format!(r#"{{"{key}":{first},"other":0,"{escaped}":{second}}}"#);
        let nested = (0..depth).fold(twice, |inner, _| format!(r#"{{"a":[{inner}]}}"#));
        let Body::One(Err(rejected)) = mcp::parse(call_with(&nested).as_bytes(), None, 1) else {
            return Err(TestCaseError::fail("accepted"));
        };
        prop_assert!(rejected.error.message.contains("duplicate key"));
    }

    #[test]
    fn a_damaged_request_is_accepted_only_if_it_is_still_json(
        value in any_json(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = call_with(&json!({ "a": value }).to_string()).into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        let is_rejected = matches!(mcp::parse(&bytes, None, 8), Body::One(Err(_)));
        prop_assert!(is_rejected || serde_json::from_slice::<Value>(&bytes).is_ok());
    }
}

/// `LOREGATE_VECTORS` names a file of verdicts that SagaSmith's own verifier gave.
#[test]
#[ignore = "needs LOREGATE_VECTORS"]
fn the_verifier_agrees_with_sagasmiths() {
    let file = std::fs::read_to_string(std::env::var("LOREGATE_VECTORS").unwrap()).unwrap();
    let file: Value = serde_json::from_str(&file).unwrap();
    let vectors = file["vectors"].as_array().unwrap();
    assert!(!vectors.is_empty());
    for vector in vectors {
        let (reason, field) = match judge(vector) {
            Ok(canonical) => {
                assert_eq!(vector["canonical"], canonical, "{}", vector["id"]);
                ("ok", None)
            }
            Err(Fault::FieldValue(field, _)) => ("field_value", Some(field)),
            Err(fault) => (fault.into(), None),
        };
        assert_eq!(
            json!([reason, field]),
            json!([vector["reason"], vector["field"]]),
            "{}",
            vector["id"]
        );
    }
}

fn judge(vector: &Value) -> Result<String, Fault> {
    let (envelope, expect) =
        (Envelope::parse(&to_raw_value(&vector["envelope"]).unwrap())?, &vector["expect"]);
    if !envelope.is_signed_by(&DigestKey::new(text(&vector["secret"]).as_bytes()).unwrap()) {
        return Err(Fault::Signature);
    }
    envelope.check_time(text(&vector["now"]).parse::<jiff::Timestamp>().unwrap().into())?;
    expect["actor"].as_str().iter().try_for_each(|actor| envelope.check_actor(actor))?;
    expect["campaign"].as_str().iter().try_for_each(|id| envelope.check_campaign(id))?;
    if let Some(service) = expect["service"].as_str() {
        let operation =
            expect.get("operation").unwrap_or(&vector["envelope"]["allowed_operations"][0]);
        envelope.check_target(true, service, operation.as_str().unwrap_or_default())?;
    }
    expect["base_revision"].as_u64().iter().try_for_each(|base| envelope.check_revision(*base))?;
    Ok(String::from_utf8(envelope.canonical().to_vec()).unwrap())
}
