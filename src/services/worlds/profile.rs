//! What a world says of itself: its description, calendar, units and origin.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    membership::Role,
    patch::{self, Sent},
    types::Type,
    view::{Filter, View},
    world::{Switches, World, WorldKey},
};
use crate::{
    clock::Time,
    json::{self, Fields, RawValue, Text},
    refusal::Refusal,
    store::{Db, Json, StoreError},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Profile {
    pub setting: Setting,
    pub origin: Origin,
    /// `None` until it is first changed.
    pub updated_at: Option<Time>,
    pub extensions: Sent,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub description: String,
    image_url: Text<0, 1024>,
    #[serde(flatten)]
    pub calendar: Calendar,
    length_unit: Text<0, 64>,
    mass_unit: Text<0, 64>,
    distance_unit: Text<0, 64>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Calendar {
    time_format_names: Vec<String>,
    time_format_equivalents: Vec<i64>,
    time_basic_unit: String,
    time_range_min: Option<i64>,
    time_range_max: Option<i64>,
    pub time_range_current: Option<i64>,
}

/// Where the world came from, as the tool that brought it says.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Origin {
    source: Option<Fields>,
    producer: Option<Fields>,
}

impl Profile {
    pub fn load(db: &mut Db, world: WorldKey) -> Result<Self, StoreError> {
        let stored = db.row("SELECT profile FROM world_profiles WHERE world = ?1", &[&world])?;
        Ok(stored.map(|Json(profile)| profile).unwrap_or_default())
    }

    pub fn save(&self, db: &mut Db, world: WorldKey) -> Result<(), Refusal> {
        patch::check_extensions(&self.extensions)?;
        db.execute(
            "INSERT INTO world_profiles VALUES (?1, ?2)
             ON CONFLICT (world) DO UPDATE SET profile = ?2",
            &[&world, &Json(self)],
        )?;
        Ok(())
    }

    pub fn write(&mut self, key: &str, value: &RawValue) -> Result<(), Refusal> {
        let unknown = || {
            Refusal::invalid(key, format!("`{key:.100}` is not a field that can be written here."))
        };
        self.set(key, value)?.ok_or_else(unknown)
    }

    /// Returns whether `key` is one that a profile has. Null clears it.
    pub fn set(&mut self, key: &str, value: &RawValue) -> Result<bool, Refusal> {
        let (setting, origin) = (&mut self.setting, &mut self.origin);
        let calendar = &mut setting.calendar;
        match key {
            "description" => setting.description = read(key, value)?,
            "image_url" => setting.image_url = read(key, value)?,
            "length_unit" => setting.length_unit = read(key, value)?,
            "mass_unit" => setting.mass_unit = read(key, value)?,
            "distance_unit" => setting.distance_unit = read(key, value)?,
            "time_format_names" => calendar.time_format_names = read(key, value)?,
            "time_format_equivalents" => calendar.time_format_equivalents = read(key, value)?,
            "time_basic_unit" => calendar.time_basic_unit = read(key, value)?,
            "time_range_min" => calendar.time_range_min = read(key, value)?,
            "time_range_max" => calendar.time_range_max = read(key, value)?,
            "time_range_current" => calendar.time_range_current = read(key, value)?,
            "source" => origin.source = read(key, value)?,
            "producer" => origin.producer = read(key, value)?,
            _ if patch::is_extension(key) && json::is_null(value) => {
                self.extensions.shift_remove(key);
            }
            _ if patch::is_extension(key) => {
                let value = RawValue::from_string(json::compact(value.get()))?;
                self.extensions.insert(key.into(), value);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// The value that was sent for `key`, where null means the default.
pub fn read<T: DeserializeOwned + Default>(key: &str, value: &RawValue) -> Result<T, Refusal> {
    let read = serde_json::from_str::<Option<T>>(&json::compact(value.get()));
    read.map(Option::unwrap_or_default).map_err(|error| {
        Refusal::invalid(key, format!("Invalid `{key}`: {}.", json::cause(&error)))
    })
}

/// What is missing or null reads as the default.
pub fn take<T: DeserializeOwned + Default>(from: &mut Fields, key: &str) -> Result<T, Refusal> {
    from.take(key).map_or_else(|| Ok(T::default()), |value| read(key, &value))
}

#[derive(Serialize, JsonSchema)]
pub struct Introduction {
    pub id: Uuid,
    pub name: String,
    pub description: String,
}

impl Introduction {
    pub fn of(db: &mut Db, world: &World) -> Result<Self, StoreError> {
        let description = Profile::load(db, world.key)?.setting.description;
        Ok(Self { id: world.id, name: world.name.clone(), description })
    }
}

/// The world as one caller sees it.
#[derive(Serialize, JsonSchema)]
pub struct WorldBody {
    id: Uuid,
    name: String,
    #[serde(flatten)]
    setting: Setting,
    #[serde(flatten)]
    switches: Switches,
    owner_character: Option<Uuid>,
    /// Always null, and `public_page` is always off: there are no public pages here.
    slug: (),
    public_page: Value,
    origin: Origin,
    created_at: Time,
    updated_at: Time,
    #[serde(flatten)]
    extensions: Sent,
    counts: Counts,
}

#[derive(Serialize, JsonSchema)]
struct Counts {
    total: i64,
    types: BTreeMap<Type, i64>,
}

impl WorldBody {
    pub fn new(db: &mut Db, world: &World, view: &View) -> Result<Self, StoreError> {
        let owner_character = world.owner_character.filter(|_| view.role != Role::Public);
        let Profile { setting, origin, updated_at, extensions } = Profile::load(db, world.key)?;
        let created_at =
            Time(db.number("SELECT created_at FROM worlds WHERE key = ?1", &[&world.key])?);
        let types = view.count(db, &Filter::default())?;
        Ok(Self {
            id: world.id,
            name: world.name.clone(),
            setting,
            switches: world.switches,
            owner_character: view.if_seen(db, owner_character)?,
            slug: (),
            public_page: json!({
                "on": false, "palette": null, "hero": "", "sections": [], "pin": null,
                "index": false,
            }),
            origin,
            created_at,
            updated_at: updated_at.unwrap_or(created_at),
            extensions,
            counts: Counts { total: types.values().sum(), types },
        })
    }
}
