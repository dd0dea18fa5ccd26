//! The installed fonts, and which of them writes a character.

use std::sync::{LazyLock, OnceLock};

use resvg::usvg::{
    self, Font, FontData, FontFamily, FontKey, FontResolver, Resolvers, Tree,
    fontdb::{Database, FaceInfo, ID, Stretch, Style},
};
use skrifa::{
    FontRef, MetadataProvider,
    instance::{LocationRef, Size},
};

/// These are tried first, where they are installed. Any other font follows.
const LIKED: [&str; 5] =
    ["Noto Sans", "Noto Sans Arabic", "Noto Sans Hebrew", "DejaVu Sans", "Noto Sans CJK SC"];

pub struct Fonts {
    database: Database,
    faces: Vec<Face>,
    /// Places in `faces`, best first.
    plain: Vec<usize>,
    bold: Vec<usize>,
}

/// A font is looked into when a character calls for it, and held once it has written one.
struct Face {
    id: ID,
    advances: OnceLock<Vec<(u32, f32)>>,
    data: OnceLock<Option<FontData>>,
}

impl Fonts {
    pub fn installed() -> &'static Self {
        static INSTALLED: LazyLock<Fonts> = LazyLock::new(|| {
            let mut database = Database::new();
            database.load_system_fonts();
            if database.is_empty() {
                tracing::warn!(
                    "No fonts are installed, so combat pictures have no text. Install some, such \
                     as the packages fonts-noto-core and fonts-noto-cjk, and restart."
                );
            }
            Fonts::new(database)
        });
        &INSTALLED
    }

    pub fn new(database: Database) -> Self {
        // The faces of one collection cover much the same characters, in a very large file.
        let useful = |face: &&FaceInfo| face.index == 0 || LIKED.contains(&family(face));
        let found: Vec<_> = database.faces().filter(useful).collect();
        let best_for = |weight: u16| {
            let mut order: Vec<_> = found.iter().enumerate().collect();
            order.sort_by_key(|(_, face)| {
                let name = family(face);
                let liked = LIKED.iter().position(|liked| *liked == name).unwrap_or(LIKED.len());
                let is_odd = face.style != Style::Normal || face.stretch != Stretch::Normal;
                let distance = face.weight.0.abs_diff(weight);
                (is_odd, liked, !name.contains("Sans"), name, distance, &face.post_script_name)
            });
            order.dedup_by_key(|(_, face)| family(face));
            order.into_iter().map(|(place, _)| place).collect()
        };
        let (plain, bold) = (best_for(400), best_for(700));
        let unread = |id| Face { id, advances: OnceLock::new(), data: OnceLock::new() };
        let faces = found.iter().map(|face| unread(face.id)).collect();
        Self { database, faces, plain, bold }
    }

    /// The best face that has the character, and its advance there.
    pub fn face_for(&self, character: char, is_bold: bool) -> Option<(usize, f32)> {
        let order = if is_bold { &self.bold } else { &self.plain };
        order.iter().find_map(|&face| Some((face, self.advance(face, character)?)))
    }

    /// In ems, if the face has the character.
    pub fn advance(&self, face: usize, character: char) -> Option<f32> {
        let Face { id, advances, .. } = self.faces.get(face)?;
        let read = || self.database.with_face_data(*id, read_advances).flatten();
        let advances = advances.get_or_init(|| read().unwrap_or_default());
        let place = advances.binary_search_by_key(&character.into(), |(code, _)| *code).ok()?;
        advances.get(place).map(|(_, advance)| *advance)
    }

    pub fn parse(&self, svg: &str) -> Result<Tree, usvg::Error> {
        Tree::from_str(svg, &<_>::default(), &Resolvers { font: self, ..<_>::default() })
    }
}

fn family(face: &FaceInfo) -> &str {
    face.families.first().map_or("", |(name, _)| name)
}

/// A font of bitmaps has none, since the renderer draws outlines alone.
fn read_advances(data: &[u8], index: u32) -> Option<Vec<(u32, f32)>> {
    let font = FontRef::from_index(data, index).ok()?;
    font.outline_glyphs().format()?;
    let em = f32::from(font.metrics(Size::unscaled(), LocationRef::default()).units_per_em.max(1));
    let metrics = font.glyph_metrics(Size::unscaled(), LocationRef::default());
    let advance = |(code, glyph)| Some((code, metrics.advance_width(glyph)? / em));
    let mut advances: Vec<_> = font.charmap().mappings().filter_map(advance).collect();
    advances.sort_by_key(|(code, _)| *code);
    Some(advances)
}

/// A label names each of its faces by place, as in `face7`.
impl FontResolver for Fonts {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        let FontFamily::Named(name) = font.families().first()? else { return None };
        name.strip_prefix("face")?.parse().ok().map(FontKey)
    }

    /// The renderer's own fallback loses characters where scripts mix, so labels need none.
    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, FontKey(face): FontKey) -> Option<FontData> {
        let Face { id, data, .. } = self.faces.get(usize::try_from(face).ok()?)?;
        let copy = |bytes: &[u8], index| FontData::new(bytes.to_vec(), index);
        data.get_or_init(|| self.database.with_face_data(*id, copy)).clone()
    }
}
