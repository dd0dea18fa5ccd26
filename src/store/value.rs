//! Rust values to and from the three column types: `INTEGER`, `TEXT` and `BLOB`.

use std::{borrow::Cow, fmt::Display, str::FromStr};

use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use super::StoreError;
use crate::clock::Time;

/// A parameter. A null has a type too, because PostgreSQL needs one.
pub enum Param<'a> {
    Integer(Option<i64>),
    Text(Option<Cow<'a, str>>),
    Blob(Option<&'a [u8]>),
}

pub trait ToParam {
    fn to_param(&self) -> Result<Param<'_>, StoreError>;

    fn null() -> Param<'static>
    where
        Self: Sized,
    {
        Param::Text(None)
    }
}

macro_rules! params {
    ($($kind:ty => $variant:ident(|$value:ident| $stored:expr),)*) => {$(
        impl ToParam for $kind {
            fn to_param(&self) -> Result<Param<'_>, StoreError> {
                let $value = self;
                Ok(Param::$variant(Some($stored)))
            }

            fn null() -> Param<'static> {
                Param::$variant(None)
            }
        }
    )*};
}

params! {
    i64 => Integer(|number| *number),
    bool => Integer(|flag| i64::from(*flag)),
    Time => Integer(|time| time.0),
    &str => Text(|text| Cow::Borrowed(text)),
    String => Text(|text| Cow::Borrowed(text)),
    Uuid => Text(|id| Cow::Owned(id.to_string())),
    Vec<u8> => Blob(|bytes| bytes),
    [u8; 32] => Blob(|bytes| bytes),
}

impl<T: ToParam> ToParam for Option<T> {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        self.as_ref().map_or(Ok(T::null()), T::to_param)
    }
}

/// A value stored as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> Json<T> {
    pub fn text(&self) -> Result<String, StoreError> {
        serde_json::to_string(&self.0).map_err(unreadable)
    }
}

impl<T: Serialize> ToParam for Json<T> {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        Ok(Param::Text(Some(self.text()?.into())))
    }
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub fn text(self) -> Result<&'a str, StoreError> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(unreadable("expected text")),
        }
    }

    pub fn parse<T: FromStr<Err: Display>>(self) -> Result<T, StoreError> {
        self.text()?.parse().map_err(unreadable)
    }

    fn integer(self) -> Result<i64, StoreError> {
        match self {
            Self::Integer(number) => Ok(number),
            _ => Err(unreadable("expected an integer")),
        }
    }

    fn blob(self) -> Result<&'a [u8], StoreError> {
        match self {
            Self::Blob(bytes) => Ok(bytes),
            _ => Err(unreadable("expected bytes")),
        }
    }
}

pub trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Result<Self, StoreError>;
}

macro_rules! cells {
    ($($kind:ty => |$cell:ident| $value:expr,)*) => {$(
        impl FromCell for $kind {
            fn from_cell($cell: Cell) -> Result<Self, StoreError> {
                $value
            }
        }
    )*};
}

cells! {
    i64 => |cell| cell.integer(),
    bool => |cell| cell.integer().map(|number| number != 0),
    Time => |cell| cell.integer().map(Time),
    String => |cell| cell.text().map(str::to_owned),
    Uuid => |cell| cell.parse(),
    Vec<u8> => |cell| cell.blob().map(Vec::from),
    [u8; 32] => |cell| cell.blob()?.try_into().map_err(unreadable),
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Result<Self, StoreError> {
        match cell {
            Cell::Null => Ok(None),
            _ => T::from_cell(cell).map(Some),
        }
    }
}

impl<T: DeserializeOwned> FromCell for Json<T> {
    fn from_cell(cell: Cell) -> Result<Self, StoreError> {
        serde_json::from_str(cell.text()?).map(Json).map_err(unreadable)
    }
}

/// Stores types that have `AsRef<str>` and `FromStr` as their text.
macro_rules! stored_as_text {
    ($($kind:ty),*) => {$(
        impl $crate::store::ToParam for $kind {
            fn to_param(&self) -> Result<$crate::store::Param<'_>, $crate::store::StoreError> {
                Ok($crate::store::Param::Text(Some(AsRef::<str>::as_ref(self).into())))
            }
        }

        impl $crate::store::FromCell for $kind {
            fn from_cell(cell: $crate::store::Cell) -> Result<Self, $crate::store::StoreError> {
                cell.parse()
            }
        }
    )*};
}
pub(crate) use stored_as_text;

/// A result row, read from left to right.
pub struct Row<'a> {
    cell: &'a dyn Fn(usize) -> Result<Cell<'a>, StoreError>,
    column: usize,
    pub(super) bytes_read: usize,
}

impl<'a> Row<'a> {
    pub(super) fn new(cell: &'a dyn Fn(usize) -> Result<Cell<'a>, StoreError>) -> Self {
        Self { cell, column: 0, bytes_read: 0 }
    }

    pub fn cell(&mut self) -> Result<Cell<'a>, StoreError> {
        let cell = (self.cell)(self.column)?;
        self.column += 1;
        self.bytes_read += match cell {
            Cell::Text(text) => text.len(),
            Cell::Blob(bytes) => bytes.len(),
            Cell::Null | Cell::Integer(_) => 0,
        };
        Ok(cell)
    }

    pub fn get<T: FromRow>(&mut self) -> Result<T, StoreError> {
        T::from_row(self)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        self.get().map(|Json(value)| value)
    }
}

pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self, StoreError>;
}

impl<T: FromCell> FromRow for T {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        T::from_cell(row.cell()?)
    }
}

macro_rules! tuples {
    ($(($($part:ident),*))*) => {$(
        impl<$($part: FromRow),*> FromRow for ($($part,)*) {
            fn from_row(row: &mut Row) -> Result<Self, StoreError> {
                Ok(($(row.get::<$part>()?,)*))
            }
        }
    )*};
}

tuples!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));

fn unreadable(cause: impl Display) -> StoreError {
    StoreError::Unreadable(cause.to_string())
}
