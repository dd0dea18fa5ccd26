//! The decisions around moving bytes. The transport moves them, between these steps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{site, view, viewer};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    identity::Need,
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        domain::Aim,
        media::{
            Format, Upload,
            ticket::{self, Purpose, Ticket},
        },
        registry,
    },
};

pub const UPLOAD_PATH: &str = "/media/upload";
pub const REMOVAL_PATH: &str = "/media/remove";
pub const DOWNLOAD_PATH: &str = "/media/file";
const LONGEST_KEY: usize = 200;

pub(super) fn image_prefix(world: Uuid) -> String {
    format!("u/{world}/")
}

pub(super) fn image_url(site: &str, key: &str) -> String {
    format!("{site}/media/{key}")
}

pub(super) fn file_prefix(world: Uuid, element: Uuid) -> String {
    format!("w/{world}/{element}/")
}

pub(super) fn file_key(world: Uuid, element: Uuid, file: &Upload) -> String {
    format!("{}{}.{}", file_prefix(world, element), file.id, file.format.as_ref())
}

fn object_of(context: &Context<Worlds>, purpose: Purpose, ticket: &str) -> Result<Uuid, Refusal> {
    Ok(Ticket::check(&context.domain.ring, &context.caller.tenant, purpose, ticket)?.object)
}

/// `None` once it has been removed.
fn ticketed(
    context: &mut Context<Worlds>,
    purpose: Purpose,
    text: &str,
) -> Result<Option<Upload>, Refusal> {
    let object = object_of(context, purpose, text)?;
    Ok(Upload::find(context.db, viewer(context)?.world.key, object)?)
}

/// Says whether an upload may go on, before its bytes are read.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct BeginUpload {
    pub ticket: String,
    pub bytes: i64,
    /// The name that the caller wants for an image.
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Begun {
    pub object: Uuid,
    /// Whose space it takes.
    pub account: Uuid,
    /// `None` for an image.
    pub format: Option<Format>,
}

impl Begun {
    fn new(upload: &Upload) -> Self {
        let format = upload.element.map(|_| upload.format);
        Self { object: upload.id, account: upload.account, format }
    }

    pub fn used_already(&self) -> Refusal {
        let kind = if self.format.is_some() { Kind::Exists } else { Kind::TicketUsed };
        kind.because("This ticket has been used.").by("ticket")
    }
}

impl Tool for BeginUpload {
    type Domain = Worlds;
    type Output = Begun;

    const NAME: &str = "begin_upload";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Nothing;

    fn aim(&self) -> Aim {
        Aim::Ticket(Purpose::Upload, self.ticket.clone())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        self.check(context).map(|upload| Begun::new(&upload))
    }
}

impl BeginUpload {
    /// The upload as it will be stored, but for an image's format.
    fn check(&self, context: &mut Context<Worlds>) -> Result<Upload, Refusal> {
        let upload =
            ticketed(context, Purpose::Upload, &self.ticket)?.ok_or_else(ticket::invalid)?;
        if upload.stored_at.is_some() {
            return Err(Begun::new(&upload).used_already());
        }
        if self.bytes < 1 {
            return Err(Kind::EmptyBody.because("There are no bytes."));
        }
        if self.bytes > upload.size {
            return Err(Kind::TooLarge
                .because(format!("This ticket is for at most {} bytes.", upload.size)));
        }
        let name = match (upload.element, &self.key) {
            (None, Some(key)) => free_name(context, key)?,
            (None, None) => String::new(),
            (Some(id), _) => super::edit(context, |editor| {
                let seen = editor.view.find_any(editor.db, id)?.ok_or_else(ticket::invalid)?;
                editor.check_may_write(&seen.element).map(|()| upload.name.clone())
            })?,
        };
        Ok(Upload { name, size: self.bytes, stored_at: Some(context.now), ..upload })
    }
}

fn free_name(context: &mut Context<Worlds>, key: &str) -> Result<String, Refusal> {
    let world = &viewer(context)?.world;
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
    let is_step = |step: &str| !step.trim_matches('.').is_empty() && step.bytes().all(is_plain);
    let name = key.strip_prefix(&image_prefix(world.id));
    let name = name
        .filter(|name| key.len() <= LONGEST_KEY && name.split('/').all(is_step))
        .ok_or_else(bad_key)?;
    match Upload::image(context.db, world.key, name)? {
        Some(_) => Err(Kind::Exists.because("An image has that key already.")),
        None => Ok(name.into()),
    }
}

fn bad_key() -> Refusal {
    Kind::BadKey.because(
        "X-Key starts with the ticket's prefix, holds only a-z 0-9 . _ - and single slashes, and \
         ends in the image's extension.",
    )
}

/// Spends the ticket, once the bytes are on the shelf. All is checked again.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FinishUpload {
    pub upload: BeginUpload,
    pub format: Format,
    /// The start of a text file.
    pub opening: Option<String>,
    pub etag: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Stored {
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fid: Option<Uuid>,
    bytes: i64,
    r#type: &'static str,
    etag: String,
}

impl Tool for FinishUpload {
    type Domain = Worlds;
    type Output = Stored;

    const NAME: &str = "finish_upload";
    const HINTS: Hints = Hints::ADDS;
    const NEED: Need = Need::Nothing;

    fn aim(&self) -> Aim {
        self.upload.aim()
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let mut upload = Upload { format: self.format, ..self.upload.check(context)? };
        if upload.name.is_empty() {
            // Whoever has an image's URL can see it, so that must be past guessing.
            upload.name = format!("{}.{}", Uuid::new_v4().simple(), self.format.as_ref());
        }
        if Format::of_name(&upload.name) != Some(self.format) {
            return Err(bad_key());
        }
        upload.finish(context.db, viewer.world.key, self.opening.as_deref())?;
        let key = match upload.element {
            Some(element) => file_key(viewer.world.id, element, &upload),
            None => image_prefix(viewer.world.id) + &upload.name,
        };
        Ok(Stored {
            url: upload.element.is_none().then(|| image_url(&site(context), &key)),
            key,
            fid: upload.element.map(|_| upload.id),
            bytes: upload.size,
            r#type: self.format.media_type(),
            etag: self.etag.clone(),
        })
    }
}

/// What the transport may send.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Readable {
    pub object: Uuid,
    pub name: String,
    pub format: Format,
    pub bytes: i64,
}

impl From<Upload> for Readable {
    fn from(Upload { id, name, format, size, .. }: Upload) -> Self {
        Self { object: id, name, format, bytes: size }
    }
}

/// Follows a download link, if whoever asked for it still sees the file.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DownloadFile {
    pub ticket: String,
}

impl Tool for DownloadFile {
    type Domain = Worlds;
    type Output = Readable;

    const NAME: &str = "download_file";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Nothing;

    fn aim(&self) -> Aim {
        Aim::Ticket(Purpose::Download, self.ticket.clone())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let object = object_of(context, Purpose::Download, &self.ticket)?;
        let view = view(context)?;
        Ok(Upload::file(context.db, &view, object)?.0.into())
    }
}

/// Follows an image's URL, which is all that it takes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ViewImage {
    pub world_id: String,
    pub name: String,
}

impl Tool for ViewImage {
    type Domain = Worlds;
    type Output = Readable;

    const NAME: &str = "view_image";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Nothing;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let db = &mut *context.db;
        let id = self.world_id.parse().unwrap_or_default();
        let image = match registry::find(db, &context.caller.tenant, id) {
            Ok(world) => Upload::image(db, world.key, &self.name)?,
            Err(refusal) if refusal.kind() == Kind::NotFound => None,
            Err(refusal) => return Err(refusal),
        };
        image.map(Readable::from).ok_or_else(|| Kind::NotFound.because("Image not found."))
    }
}

/// Spends a removal ticket.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveImage {
    pub ticket: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Removed {
    /// The image's key.
    removed: String,
    bytes: i64,
    /// Always `none`: the gateway keeps no copy.
    cache: &'static str,
}

impl Tool for RemoveImage {
    type Domain = Worlds;
    type Output = Removed;

    const NAME: &str = "remove_image";
    const HINTS: Hints = Hints::OVERWRITES;
    const NEED: Need = Need::Nothing;

    fn aim(&self) -> Aim {
        Aim::Ticket(Purpose::Removal, self.ticket.clone())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let used = || Kind::TicketUsed.because("This image has been removed.").by("ticket");
        let image = ticketed(context, Purpose::Removal, &self.ticket)?.ok_or_else(used)?;
        image.remove(context.db)?;
        Ok(Removed {
            removed: image_prefix(viewer(context)?.world.id) + &image.name,
            bytes: image.size,
            cache: "none",
        })
    }
}
