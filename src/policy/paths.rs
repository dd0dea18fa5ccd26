//! File paths and resource URIs, which have many spellings. Those that could lead somewhere other
//! than they seem to are refused, and the rest are judged in one form.

use percent_encoding::percent_decode_str;

/// Whether `path` is `folder`, or lies below it. Symbolic links are not followed.
pub fn is_within(path: &str, folder: &str) -> Result<bool, &'static str> {
    let steps = |path| -> Result<Vec<&str>, _> {
        let steps = str::split(path, '/').filter(|step| !matches!(*step, "" | "."));
        match path.starts_with('/') && !path.ends_with(is_trimmed) && !climbs(path) {
            true => Ok(steps.collect()),
            false => Err("a path must start with `/`, and hold no `..` or backslash"),
        }
    };
    Ok(steps(path)?.starts_with(&steps(folder)?))
}

/// The form that is judged: decoded, with its scheme in lower case. `None` if it climbs.
pub fn decoded_uri(uri: &str) -> Option<String> {
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    let (scheme, rest) = decoded.split_at(decoded.find(':').unwrap_or(0));
    (!climbs(&decoded)).then(|| scheme.to_lowercase() + rest)
}

/// What the most lenient server would make of a decoded URI. A deny matches this form too.
pub fn folded_uri(uri: &str) -> String {
    let uri = uri.trim().to_lowercase().replacen("file://localhost/", "file:///", 1);
    Vec::from_iter(uri.split('/').filter(|step| !matches!(*step, "" | "."))).join("/")
}

fn climbs(path: &str) -> bool {
    path.contains(|letter: char| letter == '\\' || letter.is_control())
        || path.split(['/', '?', '#', ':', '=']).any(|step| step.trim_matches(is_trimmed) == "..")
}

/// Some servers strip these from the ends of a path.
fn is_trimmed(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '"' | '\'' | '\u{feff}')
}
