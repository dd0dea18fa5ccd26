//! Importing and exporting a world's file. The gate decides each, and this moves the bytes.

use std::{path::Path, sync::Arc};

use axum::{
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::{MethodRouter, any},
};
use http::{Method, header, request::Parts};
use http_body_util::BodyExt;
use multer::Multipart;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use tempfile::TempDir;
use tokio::{fs::File, io::AsyncWriteExt};
use tokio_util::io::ReaderStream;
use uuid::Uuid;

use super::{
    home::Home,
    page::{Answered, Reveal, arrive, show},
    visit::{Service, Visit, nothing_here},
};
use crate::{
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
const LARGEST_MIB: u64 = 256;
const TOKEN_BYTES: u64 = 1024;

/// Each holds a file on disk, and an import the whole world in memory.
static TRANSFERS: Turns =
    Turns::new("imports and exports", Shares { account: 1, tenant: 2, gateway: 4 });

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

fn take_turn(visit: &Visit) -> Result<(Uuid, Turn, TempDir), Refusal> {
    let account = visit.session.as_ref().ok_or_else(nothing_here)?.account.id;
    let turn = TRANSFERS.take(visit.tenant(), account, Uuid::new_v4())?;
    let folder = tempfile::tempdir_in(visit.gateway.home.path.join("data"));
    Ok((account, turn, folder.map_err(Refusal::internal)?))
}

async fn receive(visit: &Visit, parts: &Parts, body: &mut Body) -> Answered {
    let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok());
    let length = header(header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
    let Some(length) = length.filter(|length| *length <= LARGEST_MIB << 20) else {
        return Err(Kind::TooLarge.because(format!(
            "The console takes a file of up to {LARGEST_MIB} MiB. The operator can import a larger \
             one with `loregate world import`."
        )));
    };
    let boundary = multer::parse_boundary(header(header::CONTENT_TYPE).unwrap_or_default());
    let sizes = multer::SizeLimit::new().for_field("token", TOKEN_BYTES);
    let constraints =
        multer::Constraints::new().allowed_fields(vec!["token", "file"]).size_limit(sizes);
    // The turn comes first, since the parser may hold all that it is sent.
    let (account, turn, folder) = take_turn(visit)?;
    let form = Multipart::with_constraints(
        body.into_data_stream(),
        boundary.map_err(broken)?,
        constraints,
    );
    let saving = save(visit, form, folder.path());
    let saved =
        tokio::time::timeout(request::patience(length, &visit.gateway.gate.rates().limits), saving);
    saved.await.map_err(|_| Kind::TimedOut.because("The file came too slowly."))??;
    // A person who leaves now must not leave half a world behind.
    tokio::spawn(visit.tenant().lane().run(bring_in(visit.clone(), account, folder, turn)))
        .await
        .map_err(Refusal::internal)?
}

fn broken(why: multer::Error) -> Refusal {
    Kind::Invalid.because(format!("The upload failed: {why}."))
}

/// The form's token comes before its file.
async fn save(visit: &Visit, mut form: Multipart<'_>, folder: &Path) -> Result<(), Refusal> {
    let incomplete = || Kind::Invalid.because("Choose a file to import.");
    let token = form.next_field().await.map_err(broken)?.ok_or_else(incomplete)?;
    visit.check_token(&token.text().await.map_err(broken)?)?;
    visit.act::<IgnoredAny>(Service::Account, "begin_import", json!({})).await?;
    let mut field = form.next_field().await.map_err(broken)?.ok_or_else(incomplete)?;
    let mut file = File::create(folder.join(FILE)).await.map_err(Refusal::internal)?;
    while let Some(chunk) = field.chunk().await.map_err(broken)? {
        file.write_all(&chunk).await.map_err(Refusal::internal)?;
    }
    file.flush().await.map_err(Refusal::internal)
}

async fn bring_in(visit: Visit, account: Uuid, folder: TempDir, _turn: Turn) -> Answered {
    let read = move || {
        let path = folder.path().join(FILE);
        Parcel::read(&path, &mut |_, _, _| ()).map_err(|why| {
            let why = format!("{why:#}").replace(&path.display().to_string(), "the file");
            Kind::Invalid.because(format!("Nothing was imported: {why}."))
        })
    };
    let mut parcel = tokio::task::spawn_blocking(read).await.map_err(Refusal::internal)??;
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
    let summary = format!("Elements: {}. It has no key yet.", super::words::number(count));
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
    let ((_, turn, folder), tenant) = (take_turn(visit)?, visit.tenant().clone());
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
