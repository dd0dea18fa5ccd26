//! Markdown, split at its headings.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// A heading, and what follows it up to the next heading of any level.
pub struct Section {
    /// 1 to 6, or 0 for text before the first heading.
    pub level: usize,
    /// The heading as plain text.
    pub title: String,
    /// The heading as it was written.
    pub heading: String,
    pub body: String,
}

/// The text without a byte order mark, and with one kind of line end.
pub fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The front matter of [`clean`] text, which may be empty, and the rest.
pub fn front_matter(text: &str) -> (&str, &str) {
    let fenced = || {
        let (fence, rest) = text.trim_start().split_once('\n')?;
        let is_inside = |line: &&str| !matches!(line.trim_end(), "---" | "...");
        let length = rest.split_inclusive('\n').take_while(is_inside).map(str::len).sum();
        let (matter, rest) = rest.split_at_checked(length)?;
        let rest = rest.get("---".len()..)?;
        (fence.trim_end() == "---" && is_yaml(matter)).then_some((matter, rest))
    };
    fenced().unwrap_or(("", text))
}

/// Dashes around anything else are rules, and what is between them is text.
fn is_yaml(text: &str) -> bool {
    let is_name = |key: &str| key.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
    let is_entry = |line: &str| line.split_once(':').is_some_and(|(key, _)| is_name(key));
    let goes_with_one = |line: &str| [" ", "\t", "- ", "# "].iter().any(|it| line.starts_with(it));
    text.lines().any(is_entry)
        && text.lines().all(|line| line.is_empty() || is_entry(line) || goes_with_one(line))
}

/// A viewer shows no comment, so its author takes it for private. One that is left open runs on.
pub fn without_comments(text: &str) -> String {
    let mut parts = text.split("-->").peekable();
    let mut kept = String::new();
    while let Some(part) = parts.next() {
        match part.split_once("<!--") {
            Some((before, _)) => kept += before,
            None => kept.extend([part, if parts.peek().is_some() { "-->" } else { "" }]),
        }
    }
    kept
}

/// In order, without the front matter. A heading in a quote, a list or code starts no section.
pub fn sections(text: &str) -> Vec<Section> {
    let text = clean(text);
    let (_, text) = front_matter(&text);
    let mut headings = vec![(0, String::new(), 0..0)];
    let (mut depth, mut in_heading) = (0_usize, false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let words = match &event {
            Event::Start(tag) => {
                if let (Tag::Heading { level, .. }, 0) = (tag, depth) {
                    headings.push((*level as usize, String::new(), range));
                    in_heading = true;
                }
                depth += 1;
                continue;
            }
            Event::End(tag) => {
                in_heading &= !matches!(tag, TagEnd::Heading(_));
                depth = depth.saturating_sub(1);
                continue;
            }
            Event::Text(words) | Event::Code(words) => &**words,
            Event::SoftBreak | Event::HardBreak => " ",
            _ => continue,
        };
        if let Some((_, title, _)) = headings.last_mut().filter(|_| in_heading) {
            title.push_str(words);
        }
    }
    let ends = headings.iter().skip(1).map(|(.., next)| next.start).chain([text.len()]);
    let sections = headings.iter().zip(ends).map(|((level, title, range), end)| Section {
        level: *level,
        title: title.trim().into(),
        heading: text.get(range.clone()).unwrap_or_default().trim().into(),
        body: trimmed(text.get(range.end..end).unwrap_or_default()).into(),
    });
    sections.filter(|section| section.level > 0 || !section.body.is_empty()).collect()
}

/// The sections as Markdown again.
pub fn join<'a>(sections: impl IntoIterator<Item = &'a Section>) -> String {
    let parts = sections.into_iter().flat_map(|section| [&*section.heading, &*section.body]);
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n\n")
}

/// Without blank lines around it. The first line keeps its indent, which may make it code.
fn trimmed(text: &str) -> &str {
    let blank = text.split_inclusive('\n').take_while(|line| line.trim().is_empty());
    text.get(blank.map(str::len).sum()..).unwrap_or_default().trim_end()
}
