//! The tickets that let bytes in, and that remove an image.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{holder, issue};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, Text},
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        media::{Format, LARGEST_FILE, Upload, ticket::Purpose},
        tools::{
            bytes::{REMOVAL_PATH, UPLOAD_PATH, file_key, file_prefix, image_prefix, image_url},
            edit, is_rest, site,
            values::Id,
            view, viewer,
        },
        types::Type,
        view::Filter,
    },
};

#[derive(Serialize, JsonSchema)]
pub struct UploadTicket {
    /// Send it as `Authorization: Bearer`, with the bytes as the body of a POST.
    ticket: String,
    upload_url: String,
    max_bytes: i64,
    /// In Unix seconds.
    exp: i64,
    /// REST alone is told these.
    #[serde(flatten)]
    particulars: Option<Particulars>,
}

#[derive(Serialize, JsonSchema)]
struct Particulars {
    prefix: String,
    uses: u8,
    issued_to: Holder,
}

#[derive(Serialize, JsonSchema)]
struct Holder {
    /// Null for a seat, which must not learn its sponsor's.
    account: Option<Uuid>,
    membership: Option<Uuid>,
}

impl UploadTicket {
    fn new(context: &mut Context<Worlds>, upload: Upload, prefix: String) -> Result<Self, Refusal> {
        let viewer = viewer(context)?;
        let Upload { id, size: max_bytes, account, member, .. } =
            upload.begin(context.db, viewer.world.key, context.now)?;
        let (ticket, exp) = issue(context, Purpose::Upload, id);
        let issued_to =
            Holder { account: (!viewer.is_seat()).then_some(account), membership: member };
        let particulars = is_rest(context).then_some(Particulars { prefix, uses: 1, issued_to });
        Ok(Self { ticket, upload_url: site(context) + UPLOAD_PATH, max_bytes, exp, particulars })
    }
}

/// Gives a ticket for one image: webp, png, jpeg or avif. POST its bytes to `upload_url` within
/// ten minutes, with the ticket as a bearer token. Then set an element's `image_url` to the `url`
/// that you get. Anyone with that URL can see the image, even in a private world.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetImageUploadTicket {}

impl Tool for GetImageUploadTicket {
    type Domain = Worlds;
    type Output = UploadTicket;

    const NAME: &str = "get_image_upload_ticket";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let upload = Upload::by(context.db, &viewer)?;
        UploadTicket::new(context, upload, image_prefix(viewer.world.id))
    }
}

/// Gives a ticket for one file, on an element that you may change.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFileUploadTicket {
    r#type: Type,
    id: Id,
    /// It must end in its kind's extension.
    name: String,
    kind: Format,
    size: Int<1, { i64::MAX }>,
    label: Option<Text<0, 80>>,
}

#[derive(Serialize, JsonSchema)]
pub struct FileTicket {
    #[serde(flatten)]
    ticket: UploadTicket,
    key: String,
    kind: &'static str,
    file_id: Uuid,
}

impl Tool for GetFileUploadTicket {
    type Domain = Worlds;
    type Output = FileTicket;

    const NAME: &str = "get_file_upload_ticket";
    const HINTS: Hints = Hints::ADDS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.name = self.name.rsplit(['/', '\\']).next().unwrap_or_default().trim().into();
        if self.kind.is_image() {
            return Err(Refusal::invalid("kind", "An image goes through `POST /media/ticket`."));
        }
        let is_plain = self.name.chars().count() <= 255 && !self.name.contains(char::is_control);
        if !is_plain || Format::of_name(&self.name) != Some(self.kind) {
            let kind = self.kind.as_ref();
            return Err(Refusal::invalid(
                "name",
                format!("`name` is one line of at most 255 characters, ending in .{kind}."),
            ));
        }
        if self.size.get() > LARGEST_FILE {
            return Err(Kind::FileTooLarge
                .because(format!("A file can be {LARGEST_FILE} bytes."))
                .about("size"));
        }
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let world = viewer(context)?.world.id;
        let Id(element) = self.id;
        let blank = edit(context, |editor| {
            let seen = holder(editor.db, &editor.view, self.r#type, element)?;
            editor.check_may_write(&seen.element)?;
            Ok(Upload::by(editor.db, editor.viewer)?)
        })?;
        let name = self.name.clone();
        let label = self.label.as_deref().map(String::from);
        let upload = Upload {
            element: Some(element),
            name,
            format: self.kind,
            label,
            size: self.size.get(),
            ..blank
        };
        let file_id = upload.id;
        let key = file_key(world, element, &upload);
        let ticket = UploadTicket::new(context, upload, file_prefix(world, element))?;
        Ok(FileTicket { ticket, key, kind: "file", file_id })
    }
}

/// Gives a ticket that removes an image: your own or, for the owner, any.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetImageRemovalTicket {
    /// As the upload's answer gave it.
    key: String,
}

#[derive(Serialize, JsonSchema)]
pub struct RemovalTicket {
    ticket: String,
    remove_url: String,
    exp: i64,
    key: String,
    /// How many elements that you see have it as their `image_url`. They keep that URL.
    referenced: i64,
}

impl Tool for GetImageRemovalTicket {
    type Domain = Worlds;
    type Output = RemovalTicket;

    const NAME: &str = "get_image_removal_ticket";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (viewer, view) = (viewer(context)?, view(context)?);
        let name = self.key.strip_prefix(&image_prefix(viewer.world.id));
        let image =
            name.map(|name| Upload::image(context.db, view.world, name)).transpose()?.flatten();
        let image = image.ok_or_else(|| Kind::NotFound.because("Image not found.").about("key"))?;
        image.check_may_remove(context.db, &viewer)?;
        let (ticket, exp) = issue(context, Purpose::Removal, image.id);
        let url = image_url("", &self.key);
        let referenced =
            view.total(context.db, &Filter { image_url_ends: Some(&url), ..Filter::default() })?;
        Ok(RemovalTicket {
            ticket,
            remove_url: site(context) + REMOVAL_PATH,
            exp,
            key: self.key.clone(),
            referenced,
        })
    }
}
