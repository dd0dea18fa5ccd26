//! Receiving a world's file, and storing it.

use std::{path::Path, sync::Arc};

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    routing::{MethodRouter, any},
};
use futures_util::{Stream, TryStreamExt, stream};
use http::{Method, header, request::Parts};
use http_body_util::BodyExt;
use multer::{Constraints, Multipart, SizeLimit};
use serde::de::IgnoredAny;
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    fs::File,
    io::AsyncWriteExt,
    sync::Mutex,
    time::{Instant, timeout_at},
};

use super::{FILE, Named, SHARES, take_turn};
use crate::{
    console::{
        home::Home,
        page::{Answered, Reveal, arrive, show},
        visit::{Service, Visit},
        words,
    },
    gate::Limits,
    refusal::{Kind, Refusal},
    server::{
        Gateway,
        http::{Turn, Turns, request},
    },
    services::worlds::transfer::{self, Parcel},
    store::Db,
};

const TOKEN_BYTES: u64 = 1024;

static IMPORTS: Turns = Turns::new("imports", SHARES);
/// A world that is being stored is in memory whole, at many times its file's size.
static STORING: Mutex<()> = Mutex::const_new(());

pub fn import() -> MethodRouter<Arc<Gateway>> {
    any(async |State(gateway), path, request: Request| {
        let (parts, mut body) = request.into_parts();
        let response = match arrive(gateway, &path, &parts, false).await {
            Ok(visit) if parts.method == Method::POST => {
                match receive(&visit, &parts, &mut body).await {
                    Ok(response) => response,
                    Err(refusal) => show::<Home>(visit.refused(refusal)).await,
                }
            }
            Ok(visit) => visit.go(""),
            Err(response) => *response,
        };
        request::discard(body);
        response
    })
}

async fn receive(visit: &Visit, parts: &Parts, body: &mut Body) -> Answered {
    let rates = visit.gateway.gate.rates();
    let most = rates.limits.import_bytes();
    if body.size_hint().upper().is_none_or(|length| length > most) {
        return Err(Kind::TooLarge.because(format!(
            "The console takes a file of up to {} bytes (`import_bytes`). The operator can \
             import a larger one with `loregate world import`.",
            words::number(most)
        )));
    }
    visit.ask::<IgnoredAny>(Service::Account, "begin_import", json!({})).await?;
    let (turn, folder) = take_turn(visit, &IMPORTS)?;
    let media_type = parts.headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let boundary = multer::parse_boundary(media_type.unwrap_or_default()).map_err(broken)?;
    let sizes = SizeLimit::new().for_field("token", TOKEN_BYTES);
    let fields = Constraints::new().allowed_fields(vec!["token", "file"]).size_limit(sizes);
    let form = Multipart::with_constraints(steadily(body, &rates.limits), boundary, fields);
    save(visit, form, folder.path()).await?;
    // A person who leaves now must not leave half a world behind.
    let storing = visit.tenant().lane().run(bring_in(visit.clone(), folder, turn));
    tokio::spawn(storing).await.map_err(Refusal::internal)?
}

/// Fails as soon as the sender stalls or falls behind, so that it cannot sit on its turn.
fn steadily(body: &mut Body, limits: &Limits) -> impl Stream<Item = Result<Bytes, BoxError>> {
    let start = Instant::now();
    stream::try_unfold((body.into_data_stream(), 0), move |(mut rest, received)| async move {
        let deadline = (start + request::patience(received, limits))
            .min(Instant::now() + limits.read_timeout());
        let next = timeout_at(deadline, rest.try_next()).await;
        let chunk = next.map_err(|_| "the file came too slowly")??;
        Ok(chunk.map(|chunk| {
            let received = received + chunk.len() as u64;
            (chunk, (rest, received))
        }))
    })
}

fn broken(why: multer::Error) -> Refusal {
    let why = if let multer::Error::StreamReadFailed(cause) = why { cause } else { why.into() };
    Kind::Invalid.because(format!("The upload failed: {why}."))
}

/// The form's token comes before its file.
async fn save(visit: &Visit, mut form: Multipart<'_>, folder: &Path) -> Result<(), Refusal> {
    let incomplete = || Kind::Invalid.because("Choose a file to import.");
    let token = form.next_field().await.map_err(broken)?.ok_or_else(incomplete)?;
    visit.check_token(&token.text().await.map_err(broken)?)?;
    let mut field = form.next_field().await.map_err(broken)?.ok_or_else(incomplete)?;
    let mut file = File::create(folder.join(FILE)).await.map_err(Refusal::internal)?;
    while let Some(chunk) = field.chunk().await.map_err(broken)? {
        file.write_all(&chunk).await.map_err(Refusal::internal)?;
    }
    file.flush().await.map_err(Refusal::internal)
}

async fn bring_in(visit: Visit, folder: TempDir, _turn: Turn) -> Answered {
    let _alone = STORING.lock().await;
    let read = move || {
        let path = folder.path().join(FILE);
        Parcel::read(&path, &mut |_, _, _| ()).map_err(|why| {
            let why = format!("{why:#}").replace(&path.display().to_string(), "the file");
            Kind::Invalid.because(format!("Nothing was imported: {why}."))
        })
    };
    let mut parcel = tokio::task::spawn_blocking(read).await.map_err(Refusal::internal)??;
    parcel.keep_private();
    let (store, tenant) = (&visit.gateway.home.store, visit.tenant().clone());
    let account = visit.account()?;
    let begin = move |db: &mut Db| {
        transfer::begin(db, &tenant, account, &mut parcel).map(|it| (it, parcel))
    };
    let (world, mut parcel) = store.write(begin).await?;
    let (notes, count) = (std::mem::take(&mut parcel.notes), parcel.elements.len());
    let opened = async {
        let staged = transfer::fill(store, world, parcel, |_, _, _| ()).await?;
        visit.act(Service::Account, "import_world", json!({ "staged": staged })).await
    };
    let opened = opened.await;
    if opened.is_err() {
        store.write(move |db| transfer::undo(db, world)).await.ok();
    }
    let Named { id, name } = opened?;
    let summary = format!("Elements: {}. It has no key yet.", words::number(count));
    Ok(visit.reveal(Reveal {
        title: format!("{name} is imported"),
        lead: [summary].into_iter().chain(notes).collect(),
        next: Some(format!("/worlds/{id}")),
        ..Reveal::default()
    }))
}
