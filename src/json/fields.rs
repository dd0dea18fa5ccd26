//! An object that can be edited one level deep, and passes the rest on untouched.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Members, Raw, RawValue, to_raw_value};

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct Fields(IndexMap<String, Raw>);

impl Fields {
    /// `None` when `json` is not an object.
    pub fn of(json: &RawValue) -> Option<Self> {
        serde_json::from_str(json.get()).ok()
    }

    /// A copy of `members`, without those named in `but`.
    pub fn copied(members: &Members, but: &[&str]) -> Self {
        let kept = members.0.iter().filter(|(key, _)| !but.contains(&&**key));
        Self(kept.map(|(key, value)| (key.to_string(), (*value).to_owned())).collect())
    }

    pub fn get(&self, key: &str) -> Option<&RawValue> {
        self.0.get(key).map(|value| &**value)
    }

    /// `None` when the member is missing, or is not a `T`.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.get(key)?.get()).ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.read(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !super::is_null(value))
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.to_owned(), to_raw_value(&value).unwrap_or_default());
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    /// Changes the object at `key`, which starts out empty if there is none.
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Self)) {
        let mut inner: Self = self.read(key).unwrap_or_default();
        change(&mut inner);
        self.set(key, inner);
    }

    pub fn take(&mut self, key: &str) -> Option<Raw> {
        self.0.shift_remove(key)
    }

    pub fn remove(&mut self, keys: &[&str]) {
        self.0.retain(|key, _| !keys.contains(&key.as_str()));
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &RawValue) -> bool) {
        self.0.retain(|key, value| keep(key, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.0.iter().map(|(key, value)| (key.as_str(), &**value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
