//! A person at the console: a cookie, and forms sent as a browser sends them.

use super::{Client, Gateway, Reply};

#[derive(Clone)]
pub struct Browser {
    /// At the console's base, with the session's cookie.
    pub client: Client,
    pub secret: String,
    /// What its forms carry.
    pub token: String,
}

pub type Fields<'a> = &'a [(&'a str, &'a str)];

impl Browser {
    /// `site` is empty, or `/t/NAME`.
    pub fn stranger(gateway: &Gateway, site: &str) -> Self {
        let client =
            gateway.client(&format!("{site}/console")).with("origin", &gateway.server.base);
        Self { client, secret: String::new(), token: String::new() }
    }

    /// `account` is a name or an id, and may be followed by `--tenant NAME`.
    #[track_caller]
    pub fn of(gateway: &Gateway, account: &str) -> Self {
        let link = gateway.home.get(&format!("console {account}"), "link");
        let site = between(&link, &gateway.server.base, "/console");
        let stranger = Self::stranger(gateway, site);
        stranger.signed_in_by(&stranger.send("/sign-in", "sign-in", &[("secret", &link)]))
    }

    #[track_caller]
    pub fn signed_in_by(&self, reply: &Reply) -> Self {
        let cookie = reply.header("set-cookie").split(';').next().unwrap();
        let (_, secret) = cookie.split_once('=').unwrap_or_else(|| panic!("{}", reply.text));
        let client = self.client.with("cookie", cookie);
        let token = between(&client.get("/account").text, "name=\"token\" value=\"", "\"").into();
        Self { client, secret: secret.into(), token }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.client.get(path)
    }

    /// A page that must be shown.
    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let reply = self.get(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.alert());
        reply.text
    }

    pub fn is_signed_in(&self) -> bool {
        self.get("/account").status == 200
    }

    pub fn send(&self, path: &str, action: &str, fields: Fields) -> Reply {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("token", &*self.token), ("do", action)]).extend_pairs(fields);
        let client = self.client.with("content-type", "application/x-www-form-urlencoded");
        client.send("POST", path, form.finish())
    }

    pub fn import(&self, file: &[u8]) -> Reply {
        let part =
            |name| format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
        let head = format!("{}{}\r\n{}", part("token"), self.token, part("file"));
        let client = self.client.with("content-type", "multipart/form-data; boundary=cut");
        client.send("POST", "/import", [head.as_bytes(), file, b"\r\n--cut--\r\n"].concat())
    }
}

impl Reply {
    /// What a page says went wrong.
    pub fn alert(&self) -> String {
        let alert = self.text.split_once("role=\"alert\">").map(|(_, rest)| between(rest, "", "<"));
        unescaped(alert.unwrap_or_default())
    }

    #[track_caller]
    pub fn alerts(&self, status: u16, with: &str) {
        assert!(
            self.status == status && self.alert().contains(with),
            "{}: {}",
            self.status,
            self.alert()
        );
    }

    /// For a form that went through.
    #[track_caller]
    pub fn taken(&self) -> &Self {
        assert!(self.status < 400, "{}: {}", self.status, self.alert());
        assert!(
            !self.header("location").ends_with("/sign-in") || !self.header("set-cookie").is_empty()
        );
        self
    }

    /// The texts of a page that shows them once.
    #[track_caller]
    pub fn secrets(&self) -> Vec<String> {
        let blocks = self.taken().text.split("<pre>").skip(1);
        blocks.map(|block| unescaped(between(block, "", "</pre>"))).collect()
    }
}

#[track_caller]
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("nothing between `{start}` and `{end}` in {text}")).0
}

pub fn unescaped(html: &str) -> String {
    let entities =
        [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(html.to_owned(), |text, (entity, letter)| text.replace(entity, letter))
}
