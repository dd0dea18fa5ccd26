//! What the database holds of campaigns, to tell whether a call changed any of it.

use postgres::SimpleQueryMessage;

use crate::support::Home;

const CHANGING: &str = "campaigns campaign_members campaign_states books active_books \
                        scene_progress conversations event_spans snapshot_heads";
const GROWING: &str = "campaign_replies resolutions events snapshots book_parts";

pub enum Stored {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

impl Stored {
    pub fn of(home: &Home) -> Self {
        match &home.database_url {
            Some(url) => {
                Self::Postgres(postgres::Client::connect(url, postgres::NoTls).unwrap().into())
            }
            None => Self::Sqlite(
                rusqlite::Connection::open(home.path().join("data/loregate.db")).unwrap(),
            ),
        }
    }

    pub fn now(&mut self) -> Vec<String> {
        let whole = CHANGING.split(' ').map(|table| format!("SELECT * FROM {table}"));
        let counted = GROWING.split(' ').map(|it| format!("SELECT '{it}', COUNT(*) FROM {it}"));
        let characters = "SELECT id, revision, length(sheet), notes FROM characters".into();
        let queries = Vec::from_iter(whole.chain(counted).chain([characters]));
        let mut rows = Vec::new();
        match self {
            Self::Sqlite(file) => {
                for query in queries {
                    let mut query = file.prepare_cached(&query).unwrap();
                    let columns = query.column_count();
                    let found = query.query_map([], |row| {
                        let cells = (0..columns).map(|it| match row.get_ref_unwrap(it) {
                            rusqlite::types::ValueRef::Text(text) => {
                                String::from_utf8_lossy(text).into()
                            }
                            other => format!("{other:?}"),
                        });
                        Ok(Vec::from_iter(cells).join("|"))
                    });
                    rows.extend(found.unwrap().map(Result::unwrap));
                }
            }
            Self::Postgres(client) => {
                for message in client.simple_query(&queries.join(";")).unwrap() {
                    if let SimpleQueryMessage::Row(row) = message {
                        let cells = (0..row.len()).map(|it| row.get(it).unwrap_or("null"));
                        rows.push(Vec::from_iter(cells).join("|"));
                    }
                }
            }
        }
        rows.sort();
        rows
    }
}
