//! Importing and exporting a world's file. The gate decides each, and this moves the bytes.

use std::{path::Path, sync::Arc};

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::{MethodRouter, any},
};
use futures_util::{Stream, TryStreamExt, stream};
use http::{Method, header, request::Parts};
use http_body_util::BodyExt;
use multer::{Constraints, Multipart, SizeLimit};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    fs::File,
    io::AsyncWriteExt,
    sync::Mutex,
    time::{Instant, timeout_at},
};
use tokio_util::io::ReaderStream;
use uuid::Uuid;

use super::{
    home::Home,
    page::{Answered, Reveal, arrive, show},
    visit::{Service, Visit, nothing_here},
    words,
};
use crate::{
    gate::Limits,
    refusal::{Kind, Refusal},
    server::{
        Gateway,
        http::{Shares, Turn, Turns, request},
    },
    services::worlds::{
        registry,
        transfer::{self, Layout, Parcel},
    },
    store::Db,
};

const FILE: &str = "world-export.json";
const TOKEN_BYTES: u64 = 1024;

/// Each holds a file on disk.
const SHARES: Shares = Shares { account: 1, tenant: 4, gateway: 16 };
static IMPORTS: Turns = Turns::new("imports", SHARES);
static EXPORTS: Turns = Turns::new("exports", SHARES);
/// A world that is being stored is in memory whole, at many times its file's size.
static STORING: Mutex<()> = Mutex::const_new(());

#[derive(Deserialize)]
struct Named {
    id: Uuid,
    name: String,
}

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

fn take_turn(visit: &Visit, turns: &'static Turns) -> Result<(Uuid, Turn, TempDir), Refusal> {
    let account = visit.session.as_ref().ok_or_else(nothing_here)?.account.id;
    let turn = turns.take(visit.tenant(), account, Uuid::new_v4())?;
    let folder = tempfile::tempdir_in(visit.gateway.home.path.join("data"));
    Ok((account, turn, folder.map_err(Refusal::internal)?))
}

async fn receive(visit: &Visit, parts: &Parts, body: &mut Body) -> Answered {
    let (rates, header) = (visit.gateway.gate.rates(), parts.headers.get(header::CONTENT_TYPE));
    let most = rates.limits.import_bytes();
    if body.size_hint().upper().is_none_or(|length| length > most) {
        return Err(Kind::TooLarge.because(format!(
            "The console takes a file of up to {} bytes (`import_bytes`). The operator can \
             import a larger one with `loregate world import`.",
            words::number(most)
        )));
    }
    visit.ask::<IgnoredAny>(Service::Account, "begin_import", json!({})).await?;
    let (account, turn, folder) = take_turn(visit, &IMPORTS)?;
    let boundary =
        multer::parse_boundary(header.and_then(|it| it.to_str().ok()).unwrap_or_default());
    let sizes = SizeLimit::new().for_field("token", TOKEN_BYTES);
    let fields = Constraints::new().allowed_fields(vec!["token", "file"]).size_limit(sizes);
    let form = Multipart::with_constraints(
        steadily(body, &rates.limits),
        boundary.map_err(broken)?,
        fields,
    );
    save(visit, form, folder.path()).await?;
    // A person who leaves now must not leave half a world behind.
    let storing = visit.tenant().lane().run(bring_in(visit.clone(), account, folder, turn));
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

async fn bring_in(visit: Visit, account: Uuid, folder: TempDir, _turn: Turn) -> Answered {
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

pub async fn export(visit: &Visit, world: Uuid) -> Result<Response, Refusal> {
    let Named { id, name } =
        visit.act(Service::Account, "export_world", json!({ "world_id": world })).await?;
    let ((_, turn, folder), tenant) = (take_turn(visit, &EXPORTS)?, visit.tenant().clone());
    let write = move |db: &mut Db| {
        let (world, path) = (registry::find(db, &tenant, id)?, folder.path().join(FILE));
        transfer::export(db, &world, Layout::File, &path, &mut |_, _, _| ())
            .map_err(Refusal::internal)?;
        // It stays readable once its folder is gone.
        let file = std::fs::File::open(path).map_err(Refusal::internal)?;
        Ok::<_, Refusal>((file.metadata().map_err(Refusal::internal)?.len(), file, turn))
    };
    let (length, file, turn) =
        visit.tenant().lane().run(visit.gateway.home.store.scan(write)).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/json".into()),
        (header::CONTENT_LENGTH, length.to_string()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{:.60}-{FILE}\"", slug::slugify(name)),
        ),
    ];
    let holding_the_turn = move |frame| {
        let _ = &turn;
        frame
    };
    let body = Body::from_stream(ReaderStream::with_capacity(File::from_std(file), 1 << 16));
    Ok((headers, Body::new(body.map_frame(holding_the_turn))).into_response())
}
