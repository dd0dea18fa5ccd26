//! An object and the objects along one path inside it, read in a single pass.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::members::{Key, Members};

/// The members of `json`, then of its member `path[0]`, and so on. Each level lacks the member that
/// leads on. A level that is missing or null is empty, and one that is no object is `None`.
pub fn levels<'a, const N: usize>(json: &'a str, path: &[&str]) -> [Option<Members<'a>>; N] {
    let mut levels = std::array::from_fn(|_| Some(Members::default()));
    let mut reader = serde_json::Deserializer::from_str(json);
    match reader.deserialize_map(Level { path, levels: &mut levels }) {
        Ok(()) => levels,
        Err(_) => [const { None }; N],
    }
}

struct Level<'s, 'a> {
    path: &'s [&'s str],
    /// This one, and those inside it.
    levels: &'s mut [Option<Members<'a>>],
}

impl Level<'_, '_> {
    fn give_none<E>(self) -> Result<(), E> {
        self.levels.fill_with(|| None);
        Ok(())
    }
}

impl<'a> DeserializeSeed<'a> for Level<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

macro_rules! no_objects {
    ($($visit:ident($kind:ty)),*) => {$(
        fn $visit<E>(self, _: $kind) -> Result<(), E> {
            self.give_none()
        }
    )*};
}

impl<'a> Visitor<'a> for Level<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let [Some(Members(own)), inner @ ..] = self.levels else { return Ok(()) };
        while let Some(Key(key)) = map.next_key()? {
            match self.path {
                [next, path @ ..] if key == *next => {
                    map.next_value_seed(Level { path, levels: inner })?
                }
                _ => own.push((key, map.next_value()?)),
            }
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, items: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(items).and_then(|_| self.give_none())
    }

    no_objects!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(json: &str) -> [Option<String>; 3] {
        levels(json, &["a", "b"]).map(|level| Some(level?.0.into_iter().map(|it| it.0).collect()))
    }

    #[test]
    fn each_level_is_an_object_or_empty_or_none() {
        let some = |keys: &str| Some(keys.to_owned());
        let whole = r#"{"x":1,"\u0061":{"b":{"a":2,"b":3},"y":{"b":4}},"z":null}"#;
        assert_eq!(keys(whole), [some("xz"), some("y"), some("ab")]);
        for empty in [r#"{"x":1}"#, r#"{"a":null,"x":1}"#, r#"{"a":{"b":null},"x":1}"#] {
            assert_eq!(keys(empty), [some("x"), some(""), some("")], "{empty}");
        }
        for other in ["true", "-1", "1", "0.5", r#""{}""#, r#"[{"b":{}},[]]"#] {
            assert_eq!(keys(&format!(r#"{{"a":{other},"x":1}}"#)), [some("x"), None, None]);
            assert_eq!(
                keys(&format!(r#"{{"a":{{"b":{other},"y":1}}}}"#)),
                [some(""), some("y"), None]
            );
            assert_eq!(keys(other), [None, None, None]);
        }
    }
}
