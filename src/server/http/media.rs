//! The bytes of files and images. The gate decides each step, and this moves them.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Request, State},
    response::Response,
    routing::{MethodRouter, get, post},
};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header, request::Parts};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{
    Shared, request, response,
    turns::{Shares, Turn, Turns},
};
use crate::{
    gate::{Arrival, builtin::Tool, dialect::RestError},
    json::Raw,
    keyring::sha256_hex,
    mcp,
    refusal::{Kind, Refusal},
    services::worlds::{
        SERVICE,
        bytes::{
            BeginUpload, Begun, DOWNLOAD_PATH, DownloadFile, FinishUpload, REMOVAL_PATH, Readable,
            RemoveImage, UPLOAD_PATH, ViewImage,
        },
        media::{Format, OPENING_BYTES},
    },
};

/// Each holds its bytes in memory. An account's slow senders do not keep its tenant waiting.
static UPLOADS: Turns = Turns::new("uploads", Shares { account: 8, tenant: 24, gateway: 96 });

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.');

pub fn routes() -> [(String, MethodRouter<Shared>); 4] {
    let wrong_method = async || plain_error(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed");
    [
        (
            UPLOAD_PATH.into(),
            post(async |state, path, it| plainly(upload(state, path, it).await))
                .fallback(wrong_method),
        ),
        (
            REMOVAL_PATH.into(),
            post(async |state, path, it| plainly(remove(state, path, it).await))
                .fallback(wrong_method),
        ),
        (
            format!("{DOWNLOAD_PATH}/{{ticket}}"),
            get(async |state, path, it| plainly(download(state, path, it).await)),
        ),
        (
            "/media/u/{world_id}/{*name}".into(),
            get(async |state, path, it| plainly(image(state, path, it).await)),
        ),
    ]
}

/// A caller who has a ticket or a URL, and no credential.
struct Bearer {
    gateway: Shared,
    arrival: Arc<Arrival>,
    ticket: Option<String>,
}

impl Bearer {
    fn new(
        State(gateway): State<Shared>,
        path: &request::Path,
        parts: &Parts,
    ) -> Result<Self, Refusal> {
        let mut arrival = request::rest_arrival(parts, &path.0)?;
        let ticket = std::mem::take(&mut arrival.presented).bearer;
        Ok(Self { gateway, arrival: arrival.into(), ticket })
    }

    fn ticket(&self) -> Result<String, Refusal> {
        self.ticket
            .clone()
            .ok_or_else(|| Kind::TicketRequired.because("Send the ticket as a bearer token."))
    }

    async fn ask<T: Tool, Answer: DeserializeOwned>(&self, step: &T) -> Result<Answer, Refusal> {
        let endpoint =
            self.gateway.endpoint(&self.arrival.tenant, SERVICE).map_err(Refusal::internal)?;
        Ok(serde_json::from_str(endpoint.ask(&self.arrival, T::NAME, step).await?.json.get())?)
    }

    async fn begin(&self, parts: &Parts) -> Result<(BeginUpload, Begun, Turn), Refusal> {
        let ticket = self.ticket()?;
        let key = request::only(&parts.headers, "X-Key")?;
        let length = parts.headers.get(header::CONTENT_LENGTH);
        let bytes = length.and_then(|length| length.to_str().ok()?.parse().ok());
        let bytes =
            bytes.ok_or_else(|| Kind::ContentLengthRequired.because("Send a Content-Length."))?;
        let upload = BeginUpload { ticket, bytes, key };
        let begun: Begun = self.ask(&upload).await?;
        let turn = UPLOADS.take(&self.arrival.tenant, begun.account, begun.object)?;
        Ok((upload, begun, turn))
    }

    async fn store(
        self,
        upload: BeginUpload,
        begun: Begun,
        bytes: Bytes,
        _turn: Turn,
    ) -> Result<Raw, Refusal> {
        let format = Format::of_bytes(begun.format, &bytes)?;
        let opening = format
            .is_text()
            .then(|| String::from_utf8_lossy(bytes.get(..OPENING_BYTES).unwrap_or(&bytes)).into());
        let finish = FinishUpload { upload, format, opening, etag: sha256_hex(&bytes) };
        if !self.gateway.shelf.put(begun.object, bytes).await? {
            return Err(begun.used_already());
        }
        let stored = self.ask(&finish).await;
        // After a timeout the write may yet commit, and its bytes must be there.
        if stored
            .as_ref()
            .is_err_and(|it| !matches!(it.kind(), Kind::TimedOut | Kind::Busy | Kind::Internal))
        {
            self.gateway.shelf.delete(begun.object).await?;
        }
        stored
    }

    /// Whatever the bytes are, a browser neither runs them nor gives them this origin.
    async fn send(&self, file: Readable, disposition: String) -> Result<Response, Refusal> {
        let response = Response::builder()
            .header(header::CONTENT_TYPE, file.format.media_type())
            .header(header::CONTENT_LENGTH, file.bytes)
            .header(header::CONTENT_DISPOSITION, disposition)
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'")
            .header(
                header::CACHE_CONTROL,
                if file.format.is_image() { "private, max-age=300" } else { "no-store" },
            );
        response
            .body(Body::from_stream(self.gateway.shelf.get(file.object).await?))
            .map_err(Refusal::internal)
    }
}

async fn upload(
    state: State<Shared>,
    path: request::Path,
    request: Request,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let bearer = Bearer::new(state, &path, &parts)?;
    let (upload, begun, turn) = match bearer.begin(&parts).await {
        Ok(begun) => begun,
        Err(refusal) if parts.headers.contains_key(header::EXPECT) => return Err(refusal),
        Err(refusal) => {
            request::discard(body);
            return Err(refusal);
        }
    };
    let length = upload.bytes as u64;
    let patience = request::patience(length, &bearer.gateway.gate.rates().limits);
    let bytes = tokio::time::timeout(patience, axum::body::to_bytes(body, length as usize)).await;
    let bytes = bytes.map_err(|_| Kind::TimedOut.because("The bytes came too slowly."))?;
    let bytes = bytes.map_err(|_| Kind::Invalid.because("The body was cut short."))?;
    // A caller who hangs up now must not leave its bytes stored and its ticket unspent.
    let stored = tokio::spawn(bearer.store(upload, begun, bytes, turn))
        .await
        .map_err(Refusal::internal)??;
    Ok(response::with_body(StatusCode::CREATED, mcp::Format::Json, stored.to_string()))
}

async fn remove(
    state: State<Shared>,
    path: request::Path,
    parts: Parts,
) -> Result<Response, Refusal> {
    let bearer = Bearer::new(state, &path, &parts)?;
    let removed: Raw = bearer.ask(&RemoveImage { ticket: bearer.ticket()? }).await?;
    Ok(response::with_body(StatusCode::OK, mcp::Format::Json, removed.to_string()))
}

async fn download(
    state: State<Shared>,
    path: request::Path,
    parts: Parts,
) -> Result<Response, Refusal> {
    let bearer = Bearer::new(state, &path, &parts)?;
    let file: Readable = bearer.ask(&DownloadFile { ticket: path.get("ticket") }).await?;
    let disposition =
        format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&file.name, ESCAPED));
    bearer.send(file, disposition).await
}

async fn image(
    state: State<Shared>,
    path: request::Path,
    parts: Parts,
) -> Result<Response, Refusal> {
    let bearer = Bearer::new(state, &path, &parts)?;
    let image =
        bearer.ask(&ViewImage { world_id: path.get("world_id"), name: path.get("name") }).await?;
    bearer.send(image, "inline".into()).await
}

/// Uploaders expect a bare code, not the envelope.
fn plainly(result: Result<Response, Refusal>) -> Response {
    result.unwrap_or_else(|refusal| {
        let RestError { status, code, .. } = (&refusal).into();
        let mut response =
            plain_error(status, if refusal.kind() == Kind::TooLarge { "too_large" } else { code });
        response
            .headers_mut()
            .extend(refusal.retry_after().map(|it| (header::RETRY_AFTER, HeaderValue::from(it))));
        response
    })
}

fn plain_error(status: StatusCode, code: &str) -> Response {
    response::with_body(status, mcp::Format::Json, json!({ "error": code }).to_string())
}
