//! Writing a world out, as its owner sees it. The result appears whole or not at all.

use std::{
    collections::HashSet,
    fs,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::json;
use uuid::Uuid;

use super::{AUTHORS_FILE, Author, FORMAT, Progress, TOOL, WORLD_FILE};
use crate::{
    clock::Time,
    json::Fields,
    services::worlds::{
        SCHEMA_VERSION,
        body::Body,
        membership::{self, Member},
        profile::WorldBody,
        types::Type,
        view::{Filter, Order, View, Viewer},
        world::World,
    },
    store::Db,
};

const FOLDER_VERSION: &str = "0.3.18";
const SLUG_LENGTH: usize = 40;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Layout {
    File,
    Folder,
}

/// What was written, and what neither format has a place for.
#[derive(Serialize)]
pub struct Exported {
    elements: usize,
    pub files_left_out: i64,
    pub proposals_left_out: i64,
}

struct Outgoing<'a> {
    db: &'a mut Db,
    view: View,
    world: Fields,
    authors: Vec<Author>,
    /// Oldest first, for each type that has any.
    ids: Vec<(Type, Vec<Uuid>)>,
    progress: Progress<'a>,
}

pub fn export<'a>(
    db: &'a mut Db,
    world: &World,
    layout: Layout,
    to: &Path,
    progress: Progress<'a>,
) -> anyhow::Result<Exported> {
    ensure!(!to.try_exists()?, "{} is there already. Name something new", to.display());
    let count =
        |db: &mut Db, rest| db.number(&format!("SELECT COUNT(*) FROM {rest}"), &[&world.key]);
    let files_left_out = count(db, "uploads WHERE world = ?1 AND stored_at IS NOT NULL")?;
    let proposals_left_out = count(db, "proposals WHERE world = ?1 AND state = 'open'")?;
    let outgoing = Outgoing::new(db, world, progress)?;
    let elements = outgoing.total();
    let unwritable = || format!("cannot write {}", to.display());
    let beside = std::path::absolute(to)?.parent().map(Path::to_owned).unwrap_or_default();
    match layout {
        Layout::File => {
            let file = tempfile::NamedTempFile::new_in(beside).with_context(unwritable)?;
            outgoing.write_file(BufWriter::new(&file)).with_context(unwritable)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(to).with_context(unwritable)?;
        }
        Layout::Folder => {
            let mut private = tempfile::Builder::new();
            private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = private.tempdir_in(beside).with_context(unwritable)?;
            outgoing.write_folder(folder.path()).with_context(unwritable)?;
            fs::rename(folder.path(), to).with_context(unwritable)?;
        }
    }
    Ok(Exported { elements, files_left_out, proposals_left_out })
}

impl<'a> Outgoing<'a> {
    fn new(db: &'a mut Db, world: &World, progress: Progress<'a>) -> anyhow::Result<Self> {
        let view = Viewer::of(world.clone(), None).view(db)?;
        let body: Fields =
            serde_json::from_str(&serde_json::to_string(&WorldBody::new(db, world, &view)?)?)?;
        let body = body
            .with("source", json!({ "world": world.id, "at": Time::now() }))
            .with("exported_as", json!({ "kind": "owner", "role": "owner", "character": null }))
            .with(
                "producer",
                json!({ "tool": TOOL, "version": env!("CARGO_PKG_VERSION"), "input": "server" }),
            );
        let author = |Member { id, kind, role, name, plays, .. }| Author {
            id,
            kind,
            role,
            name,
            character: plays,
        };
        let mut authors: Vec<_> =
            membership::all_ever(db, world.key)?.into_iter().map(author).collect();
        authors.sort_unstable_by_key(|author| author.id);
        let mut ids = Vec::new();
        for &of in Type::ALL {
            let newest = view.ids(
                db,
                &Filter { of: Some(of), ..Filter::default() },
                Order::Newest,
                usize::MAX,
            )?;
            ids.extend((!newest.is_empty()).then(|| (of, newest.into_iter().rev().collect())));
        }
        Ok(Self { db, view, world: body, authors, ids, progress })
    }

    fn total(&self) -> usize {
        self.ids.iter().map(|(_, ids)| ids.len()).sum()
    }

    /// `write` is also told whether the element is the first of its type.
    fn each(
        mut self,
        mut write: impl FnMut(&Body, bool) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let total = self.total();
        let all = std::mem::take(&mut self.ids);
        let all = all
            .iter()
            .flat_map(|(of, ids)| ids.iter().enumerate().map(|(place, id)| (*of, *id, place == 0)));
        for (done, (of, id, is_first)) in (1..).zip(all) {
            write(&self.view.get(self.db, of, id)?, is_first)?;
            (self.progress)("Writing", done, total);
        }
        Ok(())
    }

    /// One element to a line, so that no more than one is ever in memory.
    fn write_file(self, mut file: impl Write) -> anyhow::Result<()> {
        let world = serde_json::to_string(&self.world)?;
        let authors = serde_json::to_string(&self.authors)?;
        let head = format!(
            r#""format":"{FORMAT}","schema_version":"{SCHEMA_VERSION}","exported_at":"{}""#,
            Time::now()
        );
        write!(file, "{{{head},\n\"world\":{world},\n\"authors\":{authors},\n\"elements\":{{")?;
        let mut closing = "";
        self.each(|body, is_first| {
            match is_first {
                true => write!(file, "{closing}\n\"{}\":[\n", body.element.of)?,
                false => writeln!(file, ",")?,
            }
            closing = "],";
            Ok(serde_json::to_writer(&mut file, body)?)
        })?;
        writeln!(file, "{}}}}}", closing.trim_end_matches(','))?;
        Ok(file.flush()?)
    }

    fn write_folder(mut self, root: &Path) -> anyhow::Result<()> {
        let present = self.world.take("time_range_current");
        self.world.set("time_current", present);
        self.world.set("format_version", FOLDER_VERSION);
        write_json(&root.join(WORLD_FILE), &self.world)?;
        write_json(&root.join(AUTHORS_FILE), &self.authors)?;
        let mut taken = HashSet::new();
        self.each(|body, is_first| {
            let folder = root.join("elements").join(body.element.of.as_ref());
            if is_first {
                fs::create_dir_all(&folder)?;
            }
            let slug = slug::slugify(body.element.name());
            let id = body.element.id.to_string();
            let slug = slug.get(..SLUG_LENGTH).unwrap_or(&slug).trim_end_matches('-');
            let short =
                folder.join(format!("{slug}--{}.json", id.get(id.len() - 8..).unwrap_or(&id)));
            let path = match slug {
                "" => folder.join(format!("{id}.json")),
                _ if taken.insert(short.clone()) => short,
                _ => folder.join(format!("{slug}--{id}.json")),
            };
            write_json(&path, body)
        })
    }
}

fn write_json(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(fs::write(path, serde_json::to_string_pretty(value)? + "\n")?)
}
