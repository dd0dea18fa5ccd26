//! The fields of a form, a query or a path.

#[derive(Clone, Default)]
pub struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        form_urlencoded::parse(encoded).collect()
    }

    /// `None` if it is missing or blank.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.values(name).next().filter(|text| !text.is_empty())
    }

    pub fn text(&self, name: &str) -> &str {
        self.given(name).unwrap_or_default()
    }

    /// Whether it has such a field, even an empty one.
    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|(key, _)| key == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(String, String)> {
        self.0.iter()
    }

    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|(_, value)| value.trim().is_empty())
    }

    /// Whether a box is ticked.
    pub fn is_on(&self, name: &str) -> bool {
        self.given(name).is_some()
    }

    /// What is ticked under one name, or typed with commas between.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = self.values(name).flat_map(|text| text.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).collect()
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.trim())
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut changed = self.without(&[name]);
        changed.0.push((name.into(), value.to_string()));
        changed
    }

    pub fn without(&self, names: &[&str]) -> Self {
        self.0.iter().filter(|(key, _)| !names.contains(&key.as_str())).cloned().collect()
    }

    pub fn only(&self, names: &[&str]) -> Self {
        self.0.iter().filter(|(key, _)| names.contains(&key.as_str())).cloned().collect()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Form {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// As the query of a URL, with its `?`. Without fields it is empty.
impl std::fmt::Display for Form {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        if query.is_empty() { Ok(()) } else { write!(f, "?{query}") }
    }
}
