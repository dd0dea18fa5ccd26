//! TOML to rules. Every mistake is an error that points at its line.

use std::{fmt::Display, ops::Range};

use serde::{Deserialize, de::DeserializeOwned};
use toml::Spanned;
use wildmatch::WildMatch;

use super::{
    CredentialKind, ToolWords, Vocabulary,
    condition::Condition,
    rule::{Effect, Rule},
};

#[derive(Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct LoadError {
    place: String,
    message: String,
}

/// The text of a TOML file, and the name that messages give it.
pub struct Source<'a> {
    name: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text, line_ends: text.match_indices('\n').map(|(end, _)| end).collect() }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, LoadError> {
        toml::from_str(self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))
    }

    pub fn place(&self, span: Range<usize>) -> String {
        format!("{}:{}", self.name, self.line_ends.partition_point(|end| *end < span.start) + 1)
    }

    pub fn error(&self, span: Range<usize>, message: impl Display) -> LoadError {
        LoadError { place: self.place(span), message: message.to_string() }
    }

    /// Fails unless `word` is one of `known`.
    pub(super) fn check_word(
        &self,
        kind: &str,
        word: &Spanned<String>,
        known: &[&str],
    ) -> Result<(), LoadError> {
        match known.contains(&word.get_ref().as_str()) {
            true => Ok(()),
            false => Err(self.unknown(kind, word, known)),
        }
    }

    pub(super) fn unknown(&self, kind: &str, word: &Spanned<String>, known: &[&str]) -> LoadError {
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        self.error(word.span(), format_args!("unknown {kind} `{word}`. Known here: {known}"))
    }
}

type List<T> = Option<Spanned<Vec<Spanned<T>>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    allow: Vec<Spanned<Written>>,
    #[serde(default)]
    deny: Vec<Spanned<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    tools: List<String>,
    actions: List<String>,
    roles: List<String>,
    phases: List<String>,
    credentials: List<CredentialKind>,
    when: Option<Spanned<String>>,
    because: Option<String>,
}

pub(super) fn rules(source: &Source, vocabulary: &Vocabulary) -> Result<Vec<Rule>, LoadError> {
    let File { allow, deny } = source.parse()?;
    let allow = allow.into_iter().map(|written| (Effect::Allow, written));
    let deny = deny.into_iter().map(|written| (Effect::Deny, written));
    deny.chain(allow).map(|(effect, written)| rule(source, vocabulary, effect, written)).collect()
}

fn rule(
    source: &Source,
    vocabulary: &Vocabulary,
    effect: Effect,
    written: Spanned<Written>,
) -> Result<Rule, LoadError> {
    let id = source.place(written.span()).into();
    let written = written.into_inner();
    let words = |kind, list, known: &[&str]| {
        let checked = |word| source.check_word(kind, &word, known).map(|()| word.into_inner());
        items(source, list)?.into_iter().map(checked).collect::<Result<Vec<_>, _>>()
    };

    let tools = patterns(source, vocabulary, written.tools)?;
    let is_covered =
        |tool: &&ToolWords| tools.is_empty() || tools.iter().any(|name| name.matches(tool.name));
    let covered: Vec<_> = vocabulary.tools.iter().filter(is_covered).collect();
    let across = |part: fn(&ToolWords) -> &[String]| {
        let mut words: Vec<_> =
            covered.iter().flat_map(|tool| part(tool)).map(String::as_str).collect();
        words.sort_unstable();
        words.dedup();
        words
    };
    let when = written.when.map(|when| condition(source, &when, &across(|tool| &tool.arguments)));
    Ok(Rule {
        id,
        effect,
        actions: words("action", written.actions, &across(|tool| &tool.actions))?,
        roles: words("role", written.roles, &vocabulary.roles)?,
        phases: words("phase", written.phases, &vocabulary.phases)?,
        credentials: items(source, written.credentials)?
            .into_iter()
            .map(Spanned::into_inner)
            .collect(),
        when: when.transpose()?,
        because: written.because,
        tools,
    })
}

/// An empty list could mean all or none, so it is refused.
fn items<T>(source: &Source, list: List<T>) -> Result<Vec<Spanned<T>>, LoadError> {
    match list {
        Some(list) if list.get_ref().is_empty() => Err(source.error(
            list.span(),
            "an empty list is ambiguous. Leave the key out to match anything, or remove the rule",
        )),
        list => Ok(list.map(Spanned::into_inner).unwrap_or_default()),
    }
}

fn patterns(
    source: &Source,
    vocabulary: &Vocabulary,
    list: List<String>,
) -> Result<Vec<WildMatch>, LoadError> {
    let known: Vec<_> = vocabulary.tools.iter().map(|tool| tool.name).collect();
    let checked = |word: Spanned<String>| {
        let pattern = WildMatch::new(word.get_ref());
        match known.iter().any(|tool| pattern.matches(tool)) {
            true => Ok(pattern),
            false => Err(source.unknown("tool", &word, &known)),
        }
    };
    items(source, list)?.into_iter().map(checked).collect()
}

fn condition(
    source: &Source,
    when: &Spanned<String>,
    arguments: &[&str],
) -> Result<Condition, LoadError> {
    let condition = Condition::compile(when.get_ref())
        .map_err(|cause| source.error(when.span(), format_args!("in `when`: {cause}")))?;
    for name in condition.arguments() {
        source.check_word("argument", &Spanned::new(when.span(), name.to_owned()), arguments)?;
    }
    Ok(condition)
}
