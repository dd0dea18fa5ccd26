//! A world read from its files, and checked whole before any of it is stored.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    path::Path,
};

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use uuid::Uuid;
use walkdir::WalkDir;

use super::{
    AUTHORS_FILE, Author, FORMAT, Progress, TOOL, WORLD_FILE,
    saved::{read_json, recognise, typed},
};
use crate::{
    clock::Time,
    json::{self, Fields, Int, Object, Raw, Text},
    services::worlds::{
        element::{Element, SERVER, Stamp, TRIMMED_MARK},
        membership::Role,
        patch::{self, Patch, Sent},
        profile::{Profile, take},
        types::{ANY_ID, ANY_TYPE, Type},
        world::Switches,
    },
};

/// Keys of a world that describe a file or a server, and not the world.
const ABOUT_THE_COPY: [&str; 10] = [
    "slug",
    "public_page",
    "counts",
    "exported_as",
    "format_version",
    "writable",
    "api",
    "source",
    "producer",
    "time_current",
];

#[derive(Default)]
pub struct Parcel {
    pub id: Option<Uuid>,
    pub name: String,
    pub elements: Vec<Element>,
    /// What whoever imports it should know.
    pub notes: Vec<String>,
    pub(super) profile: Profile,
    pub(super) switches: Switches,
    pub(super) owner_character: Option<Uuid>,
    pub(super) created_at: Option<Time>,
    pub(super) authors: Vec<Author>,
    /// Each element's type, and where it was read.
    places: HashMap<Uuid, (Type, String)>,
    ignored: BTreeSet<String>,
}

#[derive(Deserialize)]
struct ExportFile {
    world: Fields,
    elements: IndexMap<String, Vec<Raw>>,
    #[serde(default)]
    authors: Vec<Author>,
}

impl Parcel {
    /// `path` is an export file, a world folder, or a folder that holds `world-export.json`.
    pub fn read(path: &Path, progress: Progress) -> anyhow::Result<Self> {
        let mut parcel = Self::default();
        if path.join(WORLD_FILE).is_file() {
            parcel.read_folder(path, progress)?;
        } else if path.is_dir() {
            let file = path.join("world-export.json");
            ensure!(
                file.is_file(),
                "{} has no {WORLD_FILE}, so it is not a world folder",
                path.display()
            );
            parcel.read_export(&file, progress)?;
        } else {
            parcel.read_export(path, progress)?;
        }
        parcel.check_links()?;
        if !parcel.ignored.is_empty() {
            let some =
                Vec::from_iter(parcel.ignored.iter().take(20).map(|it| format!("{it:.100}")));
            parcel.notes.push(format!("Ignored, as no part of a world: {}.", some.join(", ")));
        }
        Ok(parcel)
    }

    /// For one who cannot look the world over before it is opened.
    pub fn keep_private(&mut self) {
        if std::mem::take(&mut self.switches.public_read) {
            self.notes.push("It was public. Here it is private until you turn that on.".into());
        }
    }

    fn read_export(&mut self, path: &Path, progress: Progress) -> anyhow::Result<()> {
        let (file, raw): (_, Raw) = (path.display(), read_json(path)?);
        let members = Fields::of(&raw);
        let format = members.as_ref().and_then(|it| it.text("format"));
        ensure!(
            format.is_some_and(|format| format.trim().eq_ignore_ascii_case(FORMAT)),
            "{file}: `format` must be \"{FORMAT}\". For a world folder, name the folder"
        );
        for (key, _) in members.iter().flat_map(Fields::iter) {
            recognise(key, ["world", "elements", "authors"]).with_context(|| file.to_string())?;
        }
        drop(members);
        let Object(ExportFile { world, elements, authors }) =
            typed(&raw).with_context(|| file.to_string())?;
        drop(raw);
        self.authors = authors;
        if !is_ours(&world) {
            let note = "OnlyWorlds' file does not mark hidden elements. Hide them again.";
            self.notes.push(note.into());
        }
        self.read_world(world).with_context(|| format!("{file}: world"))?;
        let total = elements.values().map(Vec::len).sum();
        for (slug, bodies) in elements {
            for (number, body) in bodies.iter().enumerate() {
                self.add(&slug, body, format!("{file}: elements.{slug:.100}[{number}]"))?;
                progress("Reading", self.elements.len(), total);
            }
        }
        Ok(())
    }

    fn read_folder(&mut self, root: &Path, progress: Progress) -> anyhow::Result<()> {
        let world = root.join(WORLD_FILE);
        let authors = root.join(AUTHORS_FILE);
        self.read_world(read_json(&world)?).with_context(|| world.display().to_string())?;
        if authors.is_file() {
            self.authors = read_json(&authors)?;
        }
        let is_named = |name: &OsStr, wanted: &str| name.eq_ignore_ascii_case(wanted);
        // A name that starts with a dot is an editor's or a file manager's.
        // `spatial` is an older layout.
        let walk = WalkDir::new(root)
            .min_depth(1)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| match entry.depth() {
                1 => {
                    is_named(entry.file_name(), "elements")
                        || is_named(entry.file_name(), "spatial")
                }
                _ => !entry.file_name().as_encoded_bytes().starts_with(b"."),
            });
        let mut files = walk.collect::<Result<Vec<_>, _>>()?;
        files.retain(|entry| entry.file_type().is_file());
        for (done, file) in (1..).zip(&files) {
            let path = file.path();
            let place = file.path().display().to_string();
            if path.extension().is_some_and(|extension| is_named(extension, "json")) {
                let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
                self.add(&folder.to_string_lossy(), &read_json::<Raw>(path)?, place)?;
            } else {
                self.ignored.insert(place);
            }
            progress("Reading", done, files.len());
        }
        Ok(())
    }

    fn read_world(&mut self, mut world: Fields) -> anyhow::Result<()> {
        let is_ours = is_ours(&world);
        if let Some(present) = world.take("time_current").filter(|it| !json::is_null(it)) {
            world.set("time_range_current", present);
        }
        let lines = Fields::default()
            .with("source", world.get("source"))
            .with("producer", world.get("producer"));
        let origin: Option<Fields> = take(&mut world, "origin")?;
        for (key, value) in
            origin.unwrap_or(lines).iter().filter(|(key, _)| ["source", "producer"].contains(key))
        {
            self.profile.set(key, value)?;
        }
        self.name = take::<Option<Text<0, 255>>>(&mut world, "name")?
            .context("`name` is missing")?
            .to_string();
        (self.id, self.owner_character) =
            (take(&mut world, "id")?, take(&mut world, "owner_character")?);
        (self.created_at, self.profile.updated_at) =
            (take(&mut world, "created_at")?, take(&mut world, "updated_at")?);
        self.switches = Switches {
            public_read: take(&mut world, "public_read")?,
            agent_narrator_rule: take(&mut world, "agent_narrator_rule")?,
            agent_writes_proposed: take(&mut world, "agent_writes_proposed")?,
        };
        // OnlyWorlds' own file holds hidden elements with no mark.
        if !is_ours && std::mem::take(&mut self.switches.public_read) {
            self.notes.push(
                "It was public, and is now private. `loregate world set --public true` opens it."
                    .into(),
            );
        }
        let role = world.read::<Fields>("exported_as").and_then(|it| it.read::<Role>("role"));
        if let Some(role) = role.filter(|role| !role.is_keeper()) {
            let role = role.as_ref();
            self.notes.push(format!("It holds only what a {role} sees, so parts may be missing."));
        }
        world.remove(&ABOUT_THE_COPY);
        for (key, value) in world.iter() {
            if !self.profile.set(key, value)? {
                self.ignored.insert(format!("the world's `{key}`"));
            }
        }
        Ok(patch::check_extensions(&self.profile.extensions)?)
    }

    /// An element that names its own type is believed, wherever it is filed.
    fn add(&mut self, filed_under: &str, body: &Raw, place: String) -> anyhow::Result<()> {
        let element = self.element(filed_under, body).with_context(|| place.clone())?;
        if let Some((_, first)) = self.places.get(&element.id) {
            bail!("{place}: `id` {} is also that of {first}", element.id);
        }
        self.places.insert(element.id, (element.of, place));
        self.elements.push(element);
        Ok(())
    }

    fn element(&mut self, filed_under: &str, body: &Raw) -> anyhow::Result<Element> {
        let mut body = Fields::of(body).context("an element must be an object")?;
        let slug = take::<Option<String>>(&mut body, "type")?.unwrap_or(filed_under.into());
        let of: Type = slug
            .trim()
            .to_lowercase()
            .parse()
            .map_err(|_| anyhow!("`type`: `{slug:.100}` is no element type"))?;
        let is_partial = take::<bool>(&mut body, "known_of")? || body.has(TRIMMED_MARK);
        ensure!(
            !is_partial,
            "this is only the part that some member sees. Export the world with the owner's key"
        );
        let created_at = take::<Option<Time>>(&mut body, "created_at")?.unwrap_or_else(Time::now);
        let stamp = Stamp {
            created_at,
            updated_at: take::<Option<Time>>(&mut body, "updated_at")?.unwrap_or(created_at),
            change_seq: take::<Int<0, { 1 << 48 }>>(&mut body, "change_seq")?.get(),
            created_by: take(&mut body, "created_by")?,
            changed_by: take(&mut body, "changed_by")?,
            changed_via: match body.get("changed_via") {
                Some(_) => take(&mut body, "changed_via")?,
                None => Some(SERVER.into()),
            },
            changed_client: take(&mut body, "changed_client")?,
        };
        let mut sent = Sent::new();
        for (key, value) in body.iter() {
            let known = of
                .fields()
                .iter()
                .map(|field| &*field.name)
                .chain(["id", "hidden"])
                .chain(Stamp::FIELDS);
            if recognise(key, known)? || patch::is_extension(key) {
                sent.insert(key.into(), value.to_owned());
            } else {
                self.ignored.insert(format!("a {of}'s `{key}`"));
            }
        }
        let patch = Patch::creating(of, sent)?;
        let blank = Element::new(of, patch.id.context("`id` is missing")?, None, created_at);
        let mut element = Element { hidden: patch.hidden, stamp, ..blank };
        patch.apply_to(&mut element);
        patch::check_size(&element, 0)?;
        Ok(element)
    }

    fn check_links(&self) -> anyhow::Result<()> {
        let type_of = |id: &Uuid| self.places.get(id).map(|(of, _)| *of);
        for element in &self.elements {
            for (field, id) in element.all_links() {
                let wanted = match field {
                    ANY_ID => element.text(ANY_TYPE).parse().ok(),
                    _ => element.of.field(field).and_then(|field| field.kind.target()),
                };
                if let (Some(wanted), Some((_, place))) = (wanted, self.places.get(&element.id)) {
                    ensure!(
                        type_of(&id) == Some(wanted),
                        "{place}: `{field}`: this world has no {wanted} {id}"
                    );
                }
            }
        }
        let is_known = self.owner_character.is_none_or(|id| type_of(&id) == Some(Type::Character));
        ensure!(is_known, "the world's `owner_character` is not among its Characters");
        Ok(())
    }
}

fn is_ours(world: &Fields) -> bool {
    world.read::<Fields>("producer").and_then(|it| it.text("tool")).as_deref() == Some(TOOL)
}
