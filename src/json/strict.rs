//! One walk over a JSON text that refuses whatever two readers could understand differently, and
//! whatever is past a limit. It builds nothing.

use std::{borrow::Cow, fmt};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::members::Key;

/// serde_json gives keys with this prefix a meaning that no other reader shares.
const RESERVED_PREFIX: &str = "$serde_json::private";

#[derive(Clone, Copy)]
pub struct Bounds {
    pub depth: usize,
    /// Entries in one array or object.
    pub entries: usize,
    /// Characters in one string.
    pub characters: usize,
}

impl Bounds {
    /// For a whole body, whose size is limited before it is read.
    pub const BODY: Self = Self { depth: 64, entries: usize::MAX, characters: usize::MAX };
}

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("not valid JSON: {0}")]
    Syntax(serde_json::Error),
    /// Valid JSON that is ambiguous or past a limit.
    #[error("{}", super::cause(.0))]
    Refused(serde_json::Error),
}

pub fn check(json: &str, bounds: Bounds) -> Result<(), Flaw> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let walk = Walk { bounds: &bounds, depth: 0, keys: &mut Vec::with_capacity(32) };
    walk.deserialize(&mut reader)
        .and_then(|()| reader.end())
        .map_err(|error| if error.is_data() { Flaw::Refused(error) } else { Flaw::Syntax(error) })
}

struct Walk<'a, 'de> {
    bounds: &'a Bounds,
    depth: usize,
    /// The keys of every object that is still open.
    keys: &'a mut Vec<Cow<'de, str>>,
}

impl<'de> Walk<'_, 'de> {
    fn child(&mut self) -> Walk<'_, 'de> {
        Walk { bounds: self.bounds, depth: self.depth + 1, keys: self.keys }
    }

    fn check_container<E: de::Error>(&self, entries: usize) -> Result<(), E> {
        let Bounds { depth, entries: most, .. } = *self.bounds;
        if self.depth >= depth {
            return Err(E::custom(format_args!("nested deeper than the limit of {depth} levels")));
        }
        if entries > most {
            return Err(E::custom(format_args!(
                "a list or object is over the limit of {most} entries"
            )));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Walk<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        let most = self.bounds.characters;
        if text.len() > most && text.chars().count() > most {
            return Err(E::custom(format_args!("a string is over the limit of {most} characters")));
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        for entries in 0.. {
            self.check_container(entries)?;
            if items.next_element_seed(self.child())?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let first = self.keys.len();
        self.check_container(0)?;
        while let Some(Key(key)) = members.next_key()? {
            if key.starts_with(RESERVED_PREFIX) {
                return Err(de::Error::custom(format_args!("the key `{key}` is reserved")));
            }
            self.keys.push(key);
            self.check_container(self.keys.len() - first)?;
            members.next_value_seed(self.child())?;
        }
        let own = self.keys.get_mut(first..).unwrap_or_default();
        // Lengths differ more often than not, and are cheaper to compare.
        own.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
        if let Some([key, _]) = own.windows(2).find(|pair| pair.first() == pair.last()) {
            return Err(de::Error::custom(format_args!("duplicate key `{key:.100}`")));
        }
        self.keys.truncate(first);
        Ok(())
    }
}
