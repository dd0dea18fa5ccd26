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

/// The URI decoded, with its scheme and host in lower case and no fragment or empty step.
/// `None` if it climbs.
pub fn plain_uri(uri: &str) -> Option<String> {
    let sent = uri.trim().split('#').next().unwrap_or_default();
    let decoded = percent_decode_str(sent).decode_utf8_lossy();
    if climbs(decoded.split('?').next().unwrap_or_default()) || climbs(&decoded) {
        return None;
    }
    let Some((scheme, rest)) = decoded.split_once(":/") else {
        return Some(decoded.into_owned());
    };
    let (host, path) = rest
        .strip_prefix('/')
        .map_or(("", rest), |rest| rest.split_once('/').unwrap_or((rest, "")));
    let (scheme, host) = (scheme.to_lowercase(), host.to_lowercase());
    let host = if scheme == "file" && host == "localhost" { "" } else { &host };
    let steps = path.split('/').filter(|step| !matches!(*step, "" | "."));
    Some(steps.fold(format!("{scheme}://{host}"), |uri, step| uri + "/" + step))
}

fn climbs(path: &str) -> bool {
    path.contains(|letter: char| letter == '\\' || letter.is_control())
        || path.split('/').any(|step| step.trim_matches(is_trimmed) == "..")
}

/// Some servers strip these from the ends of a path.
fn is_trimmed(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '"' | '\'' | '\u{feff}')
}
