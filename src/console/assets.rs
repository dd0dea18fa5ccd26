//! The style sheet, the script and the icon, compiled in.

use std::sync::{Arc, LazyLock};

use axum::{Router, routing::get};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use crate::{
    keyring::sha256_hex,
    server::{Gateway, http::CONSOLE},
};

const ASSETS: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", include_str!("../../templates/console/style.css")),
    ("script.js", "text/javascript", include_str!("../../templates/console/script.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../templates/console/icon.svg")),
];

/// It changes with their content, so a browser can keep them.
pub fn url(name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| sha256_hex(ASSETS.map(|(.., content)| content).concat()));
    format!("{CONSOLE}/assets/{name}?v={:.12}", *VERSION)
}

pub fn router() -> Router<Arc<Gateway>> {
    ASSETS.into_iter().fold(Router::new(), |router, (name, media_type, content)| {
        let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=86400")];
        router.route(&format!("{CONSOLE}/assets/{name}"), get((headers, content)))
    })
}
