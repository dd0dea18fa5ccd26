//! Writing a world's file, and sending it.

use axum::{body::Body, response::IntoResponse};
use http::header;
use http_body_util::BodyExt;
use serde_json::json;
use tokio::fs::File;
use tokio_util::io::ReaderStream;
use uuid::Uuid;

use super::{FILE, Named, SHARES, take_turn};
use crate::{
    console::{
        page::Answered,
        visit::{Service, Visit},
    },
    refusal::Refusal,
    server::http::Turns,
    services::worlds::{
        registry,
        transfer::{self, Layout},
    },
    store::Db,
};

static EXPORTS: Turns = Turns::new("exports", SHARES);

pub async fn export(visit: &Visit, world: Uuid) -> Answered {
    let Named { id, name } =
        visit.act(Service::Account, "export_world", json!({ "world_id": world })).await?;
    let (turn, folder) = take_turn(visit, &EXPORTS)?;
    let tenant = visit.tenant().clone();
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
