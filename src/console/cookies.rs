//! The two cookies: the session, and a notice that outlives one redirect.

use axum::response::Response;
use cookie::{Cookie, SameSite, time::Duration};
use http::{
    HeaderMap,
    header::{COOKIE, SET_COOKIE},
};

use crate::identity::{Tenant, sessions};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Slot {
    Session,
    Notice,
}

/// The cookies of one tenant's console.
#[derive(Clone)]
pub struct Jar {
    pub tenant: Tenant,
    pub is_secure: bool,
    /// Where the console's paths start.
    pub base: String,
}

impl Jar {
    /// No other host can set a cookie with the prefix `__Host-`, which needs TLS and the path `/`.
    fn name(&self, slot: Slot) -> String {
        format!("{}loregate-{slot}-{}", if self.is_secure { "__Host-" } else { "" }, self.tenant)
    }

    pub fn read(&self, slot: Slot, headers: &HeaderMap) -> Option<String> {
        let lines =
            headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut all = lines.flat_map(Cookie::split_parse_encoded).flatten();
        all.find(|cookie| cookie.name() == self.name(slot)).map(|it| it.value().to_owned())
    }

    /// `None` removes it.
    pub fn write(&self, slot: Slot, value: Option<&str>, mut response: Response) -> Response {
        let life = match (value, slot) {
            (None, _) => 0,
            (_, Slot::Session) => sessions::LIFE.as_secs(),
            (_, Slot::Notice) => 30,
        };
        let cookie = Cookie::build((self.name(slot), value.unwrap_or_default()))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure)
            .path(if self.is_secure { "/" } else { &self.base })
            .max_age(Duration::seconds(life))
            .build();
        if let Ok(line) = cookie.encoded().to_string().try_into() {
            response.headers_mut().append(SET_COOKIE, line);
        }
        response
    }
}
