//! TOML to rules. Every mistake is an error that points at its line.

use std::{fmt::Display, num::NonZero, ops::Range};

use serde::{Deserialize, de::DeserializeOwned};
use strum::VariantArray;
use toml::Spanned;
use wildmatch::WildMatch;

use super::{
    Area, CredentialKind, Name, ToolWords, Vocabulary,
    condition::Condition,
    paths,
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
        kind: impl Display,
        word: &Spanned<String>,
        known: &[impl AsRef<str>],
    ) -> Result<(), LoadError> {
        match known.iter().any(|known| known.as_ref() == word.get_ref()) {
            true => Ok(()),
            false => Err(self.unknown(kind, word, known)),
        }
    }

    fn unknown(
        &self,
        kind: impl Display,
        word: &Spanned<String>,
        known: &[impl AsRef<str>],
    ) -> LoadError {
        let known = Vec::from_iter(known.iter().map(AsRef::as_ref)).join(", ");
        let known = if known.is_empty() { "none" } else { &known };
        self.error(word.span(), format_args!("unknown {kind} `{word}`. Known here: {known}"))
    }
}

type List<T> = Option<Spanned<Vec<Spanned<T>>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    /// For an upstream: its roles, if the allows do not name them all.
    roles: List<String>,
    allow: Vec<Spanned<Written>>,
    deny: Vec<Spanned<Written>>,
    limit: Vec<Spanned<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    tools: List<String>,
    resources: List<String>,
    prompts: List<String>,
    actions: List<String>,
    roles: List<String>,
    phases: List<String>,
    credentials: List<CredentialKind>,
    when: Option<Spanned<String>>,
    because: Option<String>,
    per_minute: Option<NonZero<u32>>,
}

/// The rules, and the roles that they may name.
pub(super) fn rules(
    source: &Source,
    vocabulary: &Vocabulary,
) -> Result<(Vec<Rule>, Vec<Name>), LoadError> {
    let File { roles, allow, deny, limit } = source.parse()?;
    let loader = Loader::new(source, vocabulary, roles, &allow)?;
    let sections = [(Some(Effect::Deny), deny), (Some(Effect::Allow), allow), (None, limit)];
    let mut rules = Vec::new();
    for (effect, section) in sections {
        for written in section {
            rules.push(loader.rule(effect, written)?);
        }
    }
    Ok((rules, loader.roles))
}

struct Loader<'a> {
    source: &'a Source<'a>,
    vocabulary: &'a Vocabulary,
    roles: Vec<Name>,
}

impl<'a> Loader<'a> {
    /// A misspelt role in an allow opens nothing, so the allows can say which roles there are.
    fn new(
        source: &'a Source,
        vocabulary: &'a Vocabulary,
        declared: List<String>,
        allows: &[Spanned<Written>],
    ) -> Result<Self, LoadError> {
        let lists: Vec<_> = match (&vocabulary.tools, &declared) {
            (Some(_), Some(list)) => {
                return Err(source.error(list.span(), "this service's roles are fixed"));
            }
            (Some(_), None) => Vec::new(),
            (None, Some(list)) => vec![list],
            (None, None) => allows.iter().flat_map(|allow| &allow.get_ref().roles).collect(),
        };
        let own = lists.into_iter().flat_map(|list| list.get_ref()).map(|it| it.get_ref().as_str());
        let mut roles = indexmap::IndexSet::<Name>::from_iter(
            vocabulary.roles.iter().copied().chain(own).map(Name::from),
        );
        for allow in allows.iter().filter(|_| vocabulary.tools.is_none() && declared.is_none()) {
            let when =
                allow.get_ref().when.as_ref().and_then(|it| Condition::compile(it.get_ref()).ok());
            roles.extend(
                when.iter().flat_map(|it| it.mentions.compared_with("roles")).map(Name::from),
            );
        }
        Ok(Self { source, vocabulary, roles: roles.into_iter().collect() })
    }

    /// `effect` is `None` for a limit.
    fn rule(&self, effect: Option<Effect>, written: Spanned<Written>) -> Result<Rule, LoadError> {
        let (span, written) = (written.span(), written.into_inner());
        let effect = match (effect, written.per_minute, &written.when) {
            (Some(effect), None, _) => effect,
            (None, Some(rate), None) if written.resources.is_none() => Effect::Limit(rate),
            _ => {
                let message = "`per_minute` is for a limit, which needs it, and takes no `when` or \
                               `resources`";
                return Err(self.source.error(span, message));
            }
        };
        let mut patterns = self.patterns(Area::Tool, written.tools)?;
        patterns.extend(self.patterns(Area::Resource, written.resources)?);
        patterns.extend(self.patterns(Area::Prompt, written.prompts)?);
        let is_covered = |tool: &&ToolWords| {
            patterns.is_empty() || patterns.iter().any(|(_, name)| name.matches(&tool.name))
        };
        let across = |part: fn(&ToolWords) -> &[String]| {
            let covered = self.vocabulary.tools.iter().flatten().filter(is_covered);
            Vec::from_iter(std::collections::BTreeSet::from_iter(covered.flat_map(part)))
        };
        let when = written.when.map(|when| self.condition(&when, &across(|tool| &tool.arguments)));
        let credentials = self.items(written.credentials)?.into_iter().map(Spanned::into_inner);
        Ok(Rule {
            id: self.source.place(span).into(),
            effect,
            actions: self.words("action", written.actions, &across(|tool| &tool.actions))?,
            roles: self
                .words("role", written.roles, &self.roles)
                .map_err(|it| self.about_roles(it))?,
            phases: self.words("phase", written.phases, &self.vocabulary.phases)?,
            credentials: credentials.collect(),
            when: when.transpose()?,
            because: written.because,
            patterns,
        })
    }

    fn about_roles(&self, mut error: LoadError) -> LoadError {
        if self.vocabulary.tools.is_none() {
            error.message +=
                ". If it is meant, list every role in `roles = [...]` on the first line";
        }
        error
    }

    fn words(
        &self,
        kind: &str,
        list: List<String>,
        known: &[impl AsRef<str>],
    ) -> Result<Vec<String>, LoadError> {
        let checked = |word| self.source.check_word(kind, &word, known).map(|()| word.into_inner());
        self.items(list)?.into_iter().map(checked).collect()
    }

    /// An empty list could mean all or none, so it is refused.
    fn items<T>(&self, list: List<T>) -> Result<Vec<Spanned<T>>, LoadError> {
        match list {
            Some(list) if list.get_ref().is_empty() => Err(self.source.error(
                list.span(),
                "an empty list is ambiguous. Leave the key out to match anything, or remove the rule",
            )),
            list => Ok(list.map(Spanned::into_inner).unwrap_or_default()),
        }
    }

    fn patterns(
        &self,
        area: Area,
        list: List<String>,
    ) -> Result<Vec<(Area, WildMatch)>, LoadError> {
        let known = self.vocabulary.tools.as_ref().map(|tools| {
            Vec::from_iter(tools.iter().filter(|_| area == Area::Tool).map(|tool| &tool.name))
        });
        let checked = |word: Spanned<String>| {
            let climbs = || self.source.error(word.span(), "a URI cannot hold `..` or a backslash");
            let pattern = match area {
                Area::Resource => {
                    WildMatch::new(&paths::decoded_uri(word.get_ref()).ok_or_else(climbs)?)
                }
                _ => WildMatch::new(word.get_ref()),
            };
            match &known {
                Some(known) if !known.iter().any(|name| pattern.matches(name)) => {
                    Err(self.source.unknown(area, &word, known))
                }
                _ => Ok((area, pattern)),
            }
        };
        self.items(list)?.into_iter().map(checked).collect()
    }

    fn condition(
        &self,
        when: &Spanned<String>,
        arguments: &[&String],
    ) -> Result<Condition, LoadError> {
        let condition = Condition::compile(when.get_ref())
            .map_err(|cause| self.source.error(when.span(), format_args!("in `when`: {cause}")))?;
        let (mentions, source) = (&condition.mentions, self.source);
        let spanned = |name: &str| Spanned::new(when.span(), name.to_owned());
        let kinds = CredentialKind::VARIANTS.iter().map(<&str>::from);
        let tools = self.vocabulary.tools.iter().flatten().map(|tool| tool.name.as_str());
        for (variable, kind, known) in [
            ("credential", "credential", Some(Vec::from_iter(kinds))),
            ("roles", "role", Some(self.roles.iter().map(|role| &**role).collect())),
            ("phase", "phase", Some(self.vocabulary.phases.clone())),
            ("tool", "tool", self.vocabulary.tools.as_ref().map(|_| tools.collect())),
        ] {
            let Some(known) = known else { continue };
            mentions
                .compared_with(variable)
                .try_for_each(|it| source.check_word(kind, &spanned(it), &known))?;
        }
        for name in mentions.arguments.iter().filter(|_| self.vocabulary.tools.is_some()) {
            source.check_word("argument", &spanned(name), arguments)?;
        }
        Ok(condition)
    }
}
