//! Reading a sheet that was stored when fewer of its parts were typed.

use serde_json::{Value, json};
use serde_path_to_error::Segment;

use super::rules::sheet::Sheet;
use crate::store::{Cell, FromCell, StoreError};

/// Each try reads the sheet again, so after these a whole part goes at a time.
const MOST_SINGLE_VALUES: usize = 100;

/// What the rules cannot read is moved to the sheet's `set_aside`, for a DM to put back in a form
/// that they can. Otherwise one such value would stop all play in its campaign.
impl FromCell for Sheet {
    fn from_cell(cell: Cell) -> Result<Self, StoreError> {
        let text = cell.text()?;
        serde_json::from_str(text)
            .or_else(|error| salvage(text).ok_or_else(|| StoreError::Unreadable(error.to_string())))
    }
}

fn salvage(text: &str) -> Option<Sheet> {
    let (mut stored, mut aside) = (serde_json::from_str::<Value>(text).ok()?, Vec::new());
    loop {
        let error = match serde_path_to_error::deserialize::<_, Sheet>(&stored) {
            Ok(mut sheet) => {
                sheet.rest.insert("set_aside".into(), aside.into());
                return Some(sheet);
            }
            Err(error) => error,
        };
        let depth = if aside.len() < MOST_SINGLE_VALUES { usize::MAX } else { 1 };
        let path = Vec::from_iter(error.path().iter().take(depth));
        let value = take(&mut stored, &path)?;
        let from = Vec::from_iter(path.iter().filter_map(key)).join(".");
        aside.push(json!({ "from": from, "value": value }));
    }
}

fn key<'a>(segment: &&'a Segment) -> Option<&'a str> {
    if let Segment::Map { key } = segment { Some(key) } else { None }
}

fn take(holder: &mut Value, path: &[&Segment]) -> Option<Value> {
    match (holder, path) {
        (Value::Object(fields), [Segment::Map { key }]) => fields.shift_remove(key),
        (Value::Object(fields), [Segment::Map { key }, rest @ ..]) => {
            take(fields.get_mut(key)?, rest)
        }
        (Value::Array(items), [Segment::Seq { index }]) => {
            (*index < items.len()).then(|| items.remove(*index))
        }
        (Value::Array(items), [Segment::Seq { index }, rest @ ..]) => {
            take(items.get_mut(*index)?, rest)
        }
        _ => None,
    }
}
