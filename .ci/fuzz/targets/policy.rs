//! An input is a policy file, or `?` and one condition. A line `---` and a call in JSON may follow.

#![no_main]

use std::sync::{Arc, LazyLock};

use loregate::policy::{Area, Operation, Policy, Source, Standing, ToolWords, Vocabulary};
use serde_json::{Value, json};

/// As a built-in service has them: fixed names, and a policy that a tenant's can only narrow.
static BUILT_IN: LazyLock<(Vocabulary, Arc<Policy>)> = LazyLock::new(|| {
    let tool = |name: &str, actions: &[&str]| ToolWords {
        name: name.into(),
        actions: actions.iter().map(|&it| it.into()).collect(),
        arguments: ["n", "path", "tags", "item"].map(String::from).into(),
        schema: None,
    };
    let vocabulary = Vocabulary {
        roles: vec!["dm", "player"],
        phases: vec!["play", "combat"],
        tools: Some(vec![tool("read", &["get", "list"]), tool("write", &[])]),
    };
    let ceiling = "allow = [{ tools = ['read'] }, { roles = ['dm'], phases = ['play'] }]";
    let ceiling = load(ceiling, &vocabulary, None).unwrap();
    (vocabulary, ceiling)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(input) = str::from_utf8(input) else { return };
    let (text, call) = input.split_once("\n---\n").unwrap_or((input, ""));
    let (call, standing) = situation(&serde_json::from_str(call).unwrap_or_default());
    match text.strip_prefix('?') {
        Some(condition) => check_condition(condition, &call, &standing),
        None => check_file(text, &call, &standing),
    }
});

/// Whatever the input leaves out has a value that lets a condition run.
fn situation(sent: &Value) -> (Operation, Standing) {
    let areas = [(Area::Resource, "uri"), (Area::Prompt, "prompt"), (Area::Tool, "tool")];
    let named = areas.into_iter().find_map(|(area, key)| Some((area, sent[key].as_str()?)));
    let (area, name) = named.unwrap_or((Area::Tool, "read"));
    let usual = json!({ "n": 3, "path": "/srv/a", "tags": ["a", "b"], "item": { "x": 1.5 } });
    let call = Operation {
        action: sent["action"].as_str().map(String::from),
        arguments: sent["args"].as_object().or(usual.as_object()).cloned(),
        schema: sent.get("schema").cloned().map(Arc::new),
        ..Operation::any(area, name)
    };
    let usual = || Standing { roles: vec!["player".into()], ..Standing::default() };
    (call, serde_json::from_value(sent["standing"].clone()).unwrap_or_else(|_| usual()))
}

fn load(text: &str, vocabulary: &Vocabulary, ceiling: Option<Arc<Policy>>) -> Option<Arc<Policy>> {
    let loaded = Policy::load(&Source::new("file", text), vocabulary, ceiling);
    if let Err(error) = &loaded {
        let line: usize = error.to_string().split(':').nth(1).unwrap().parse().unwrap();
        assert!((1..=text.split('\n').count()).contains(&line), "{error}");
    }
    loaded.ok().map(Arc::new)
}

fn allows(policy: &Arc<Policy>, call: &Operation, standing: &Standing) -> bool {
    let permit = policy.decide(call.clone(), standing.clone());
    assert!(permit.is_err() || policy.could_allow(call, standing), "allowed, and not listed");
    permit.is_ok()
}

/// A condition is true, false or broken, and only one of the first two opens anything.
fn check_condition(condition: &str, call: &Operation, standing: &Standing) {
    let when = toml::Value::from(condition);
    let verdict = |rules: &str| {
        let text = format!("roles = ['dm', 'player']\n{rules}\nwhen = {when}");
        load(&text, &Vocabulary::default(), None).map(|policy| allows(&policy, call, standing))
    };
    if verdict("[[allow]]") == Some(true) {
        assert_eq!(verdict("[[allow]]\n[[deny]]"), Some(false), "it is both true and false");
    }
}

fn check_file(text: &str, call: &Operation, standing: &Standing) {
    let (vocabulary, ceiling) = &*BUILT_IN;
    if let Some(narrowed) = load(text, vocabulary, Some(ceiling.clone())) {
        assert!(!allows(&narrowed, call, standing) || allows(ceiling, call, standing));
    }
    let Some(policy) = load(text, &Vocabulary::default(), None) else { return };
    let considered = policy.explain(call, standing).rules;
    if !allows(&policy, call, standing) {
        return;
    }
    let rule = policy.judge(call, standing).unwrap();
    assert!(considered.iter().any(|it| it.rule == *rule && it.effect == "allow"));
    assert!(policy.could_allow_anyone(call) && policy.opens(call.area, Some(standing)));
    assert!(call.area != Area::Resource || call.name.split('/').all(|step| step != ".."));
    let denied = load(&format!("{text}\n[[deny]]"), &Vocabulary::default(), None);
    assert!(denied.is_none_or(|policy| !allows(&policy, call, standing)), "an allow beat a deny");
}
