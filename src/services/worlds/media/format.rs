//! The formats that can be stored, and whether some bytes are in one.

use std::io::Cursor;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};

use crate::{
    refusal::{Kind, Refusal},
    store::stored_as_text,
};

/// Of a text file, which must be text at least this far.
const CHECKED_BYTES: usize = 8192;
const ZIP_ENTRIES: usize = 10_000;
const ZIP_UNPACKED_BYTES: u128 = 250 << 20;

/// None of them is one that a browser runs.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Pdf,
    Txt,
    Md,
    Json,
    Csv,
    Yaml,
    Toml,
    Zip,
    #[schemars(skip)]
    Webp,
    #[schemars(skip)]
    Png,
    #[schemars(skip)]
    Jpeg,
    #[schemars(skip)]
    Avif,
}

stored_as_text!(Format);

impl Format {
    pub fn is_image(self) -> bool {
        matches!(self, Self::Webp | Self::Png | Self::Jpeg | Self::Avif)
    }

    pub fn is_text(self) -> bool {
        !self.is_image() && !matches!(self, Self::Pdf | Self::Zip)
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Pdf => "application/pdf",
            Self::Txt => "text/plain",
            Self::Md => "text/markdown",
            Self::Json => "application/json",
            Self::Csv => "text/csv",
            Self::Yaml => "application/yaml",
            Self::Toml => "application/toml",
            Self::Zip => "application/zip",
            Self::Webp => "image/webp",
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Avif => "image/avif",
        }
    }

    /// By its extension, in any case.
    pub fn of_name(name: &str) -> Option<Self> {
        match &*name.rsplit_once('.')?.1.to_ascii_lowercase() {
            "markdown" => Some(Self::Md),
            "yml" => Some(Self::Yaml),
            "jpg" => Some(Self::Jpeg),
            extension => extension.parse().ok(),
        }
    }

    /// A file must be in the format that its ticket names. An image's is found from its bytes.
    pub fn of_bytes(expected: Option<Self>, bytes: &[u8]) -> Result<Self, Refusal> {
        let images = [
            (Self::Webp, infer::image::is_webp(bytes)),
            (Self::Png, infer::image::is_png(bytes)),
            (Self::Jpeg, infer::image::is_jpeg(bytes)),
            (Self::Avif, infer::image::is_avif(bytes)),
        ];
        let (found, wanted) = match expected {
            None => (
                images.iter().find(|(_, fits)| *fits).map(|(it, _)| *it),
                "a webp, png, jpeg or avif image",
            ),
            Some(Self::Pdf) => (expected.filter(|_| bytes.starts_with(b"%PDF-")), "a PDF"),
            Some(Self::Zip) => (
                expected.filter(|_| is_world_bundle(bytes) == Some(true)),
                "a plain zip of a world",
            ),
            Some(_) => (expected.filter(|_| opens_as_text(bytes)), "UTF-8 text"),
        };
        found.ok_or_else(|| Kind::UnsupportedType.because(format!("These bytes are not {wanted}.")))
    }
}

fn opens_as_text(bytes: &[u8]) -> bool {
    let opening = bytes.get(..CHECKED_BYTES).unwrap_or(bytes);
    let is_only_cut =
        |error: std::str::Utf8Error| error.error_len().is_none() && bytes.len() > CHECKED_BYTES;
    !opening.contains(&0) && str::from_utf8(opening).map_or_else(is_only_cut, |_| true)
}

/// Only the directory is read. Nothing is ever unpacked here.
fn is_world_bundle(bytes: &[u8]) -> Option<bool> {
    let zip = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
    let (mut has_world, mut unpacked) = (false, 0);
    for place in 0..zip.len().min(ZIP_ENTRIES) {
        let entry = zip.by_index_data(place).ok()?;
        let name = entry.name().ok()?;
        let steps: Vec<_> = name.split(['/', '\\']).collect();
        let is_absolute =
            steps.first().is_some_and(|first| first.is_empty() || first.contains(':'));
        if entry.encrypted() || is_absolute || steps.contains(&"..") {
            return None;
        }
        has_world |= matches!(steps[..], ["world.json"] | [_, "world.json"]);
        unpacked += u128::from(entry.size());
    }
    let is_zip64 = zip.raw_zip64_extensible_data_sector().is_some();
    Some(has_world && !is_zip64 && zip.len() <= ZIP_ENTRIES && unpacked <= ZIP_UNPACKED_BYTES)
}
