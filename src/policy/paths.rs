//! File paths and resource URIs, which have many spellings. Those that could lead somewhere other
//! than they seem to are refused, and the rest are judged as any server may read them.

use percent_encoding::percent_decode_str;

/// Whether `path` is `folder`, or lies below it. Symbolic links are not followed.
pub fn is_within(path: &str, folder: &str) -> Result<bool, &'static str> {
    let checked = |path| -> Result<Vec<&str>, _> {
        match str::starts_with(path, '/') && !path.ends_with(is_trimmed) && !climbs(path) {
            true => Ok(steps(path).collect()),
            false => Err("a path must start with `/`, and hold no `..` or backslash"),
        }
    };
    Ok(checked(path)?.starts_with(&checked(folder)?))
}

/// The form that is judged: decoded, with its scheme in lower case. An escaped `?` or `#` stays
/// escaped, since it starts no query or fragment. `None` if it climbs.
pub fn decoded_uri(uri: &str) -> Option<String> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let decoded =
        decode(&uri.replace("%23", "%2523").replace("%3f", "%3F").replace("%3F", "%253F"));
    let (scheme, rest) = decoded.split_at(decoded.find(':').unwrap_or(0));
    (!climbs(&decode(uri))).then(|| scheme.to_lowercase() + rest)
}

/// Without its query and fragment.
pub fn bare_uri(uri: &str) -> &str {
    uri.split(['?', '#']).next().unwrap_or(uri)
}

/// A decoded URI as a file server reads it: bare, with its host in lower case and no empty step.
pub fn plain_uri(uri: &str) -> String {
    let bare = bare_uri(uri).trim();
    let Some((scheme, rest)) = bare.split_once(":/") else { return bare.into() };
    let (host, path) = rest
        .strip_prefix('/')
        .map_or(("", rest), |rest| rest.split_once('/').unwrap_or((rest, "")));
    let origin = format!("{scheme}://{}", host.to_lowercase());
    let origin = if origin == "file://localhost" { "file://".into() } else { origin };
    steps(path).fold(origin, |uri, step| uri + "/" + step)
}

/// What the most lenient server would make of a decoded URI.
pub fn folded_uri(uri: &str) -> String {
    let uri = uri.trim().to_lowercase().replacen("file://localhost/", "file:///", 1);
    Vec::from_iter(steps(&uri)).join("/")
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|step| !matches!(*step, "" | "."))
}

fn climbs(path: &str) -> bool {
    path.contains(|letter: char| letter == '\\' || letter.is_control())
        || path.split(['/', '?', '#', ':', '=']).any(|step| step.trim_matches(is_trimmed) == "..")
}

/// Some servers strip these from the ends of a path.
fn is_trimmed(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '"' | '\'' | '\u{feff}')
}
