//! The passages of final rulebooks, as they are stored for searching.

use super::{
    book::Book,
    outline::Passage,
    words::{self, Ranking},
};
use crate::store::{Db, Json, StoreError, ToParam};

/// A passage's book, and its place in that.
pub type Place<'a> = (&'a Book, i64);

pub fn store(db: &mut Db, book: &Book, passages: &[Passage]) -> Result<(), StoreError> {
    let indexed = Vec::from_iter((0_i64..).zip(passages).map(|(ordinal, passage)| {
        let mut headings = passage.heading_path.iter().rev().map(String::as_str);
        let (title, parent) = (headings.next().unwrap_or(""), headings.next().unwrap_or(""));
        let text = [parent, &passage.content].join("\n");
        (ordinal, words::of(title), words::of(&text), Json(passage))
    }));
    let rows = indexed.iter().map(|(ordinal, title, text, passage)| {
        [&book.id as &dyn ToParam, ordinal, title, text, passage]
    });
    db.insert_all("passages (book, ordinal, title_words, words, passage)", &Vec::from_iter(rows))
}

/// With their scores, best first.
pub fn rank<'a>(
    db: &mut Db,
    books: &'a [Book],
    mut ranking: Ranking<Place<'a>>,
) -> Result<Vec<(Place<'a>, f64)>, StoreError> {
    let sql = "SELECT ordinal, title_words, words FROM passages WHERE book = ?1 ORDER BY ordinal";
    for book in books {
        for (ordinal, title, text) in db.rows::<(i64, String, String)>(sql, &[&book.id])? {
            ranking.show((book, ordinal), &title, &text);
        }
    }
    Ok(ranking.best())
}

pub fn find(db: &mut Db, (book, ordinal): Place) -> Result<Option<Passage>, StoreError> {
    let sql = "SELECT passage FROM passages WHERE book = ?1 AND ordinal = ?2";
    Ok(db.row(sql, &[&book.id, &ordinal])?.map(|Json(passage)| passage))
}
