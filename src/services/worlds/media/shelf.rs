//! Where the bytes of files and images are kept: a folder, or an S3 bucket.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use object_store::{
    Error, ObjectStore, ObjectStoreExt, PutMode, aws::AmazonS3Builder, local::LocalFileSystem,
};
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    clock::Time,
    files::make_private_folder,
    refusal::{Kind, Refusal},
    store::{Db, Store, StoreError},
};

/// Objects that one round of upkeep deletes.
const SWEPT_AT_ONCE: i64 = 1000;

/// The `[files]` table of the configuration.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShelfSettings {
    /// From the home.
    folder: Option<PathBuf>,
    /// The credentials are in the usual `AWS_*` variables.
    bucket: Option<String>,
    endpoint: Option<String>,
    region: Option<String>,
}

impl ShelfSettings {
    /// The same for processes that keep their files in one place. A folder that the operator names
    /// is taken to be shared, and the home's own is not.
    pub fn place(&self, machine: &str, home: &Path) -> String {
        match (&self.bucket, &self.folder) {
            (Some(bucket), _) => format!("s3://{bucket}"),
            (_, Some(folder)) => home.join(folder).display().to_string(),
            _ => format!("{machine}:{}", home.display()),
        }
    }

    pub fn check(&self) -> anyhow::Result<()> {
        let Self { folder, bucket, endpoint, region } = self;
        ensure!(folder.is_none() || bucket.is_none(), "give a `folder` or a `bucket`, not both");
        ensure!(
            bucket.is_some() || endpoint.as_ref().or(region.as_ref()).is_none(),
            "`endpoint` and `region` need a `bucket`"
        );
        let url = endpoint.clone().map(crate::outbound::Url::try_from).transpose();
        url.map(drop).map_err(|why| anyhow::anyhow!("`endpoint`: {why}"))
    }
}

pub struct Shelf(Box<dyn ObjectStore>);

impl Shelf {
    pub fn open(settings: &ShelfSettings, home: &Path) -> anyhow::Result<Self> {
        let Some(bucket) = &settings.bucket else {
            let folder = home.join(settings.folder.as_deref().unwrap_or(Path::new("data/files")));
            return Self::in_folder(&folder);
        };
        let mut s3 = AmazonS3Builder::from_env().with_bucket_name(bucket);
        if let Some(endpoint) = &settings.endpoint {
            s3 = s3.with_endpoint(endpoint).with_allow_http(endpoint.starts_with("http://"));
        }
        if let Some(region) = &settings.region {
            s3 = s3.with_region(region);
        }
        Ok(Self(Box::new(s3.build().context("`[files]`")?)))
    }

    pub fn in_folder(folder: &Path) -> anyhow::Result<Self> {
        make_private_folder(folder)?;
        Ok(Self(Box::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true))))
    }

    /// Returns `false`, and writes nothing, if the object is there already.
    pub async fn put(&self, object: Uuid, bytes: Bytes) -> Result<bool, Refusal> {
        match self.0.put_opts(&path(object), bytes.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(failed(Kind::WriteFailed, &error)),
        }
    }

    pub async fn get(
        &self,
        object: Uuid,
    ) -> Result<BoxStream<'static, Result<Bytes, Error>>, Refusal> {
        let found = self.0.get(&path(object)).await;
        Ok(found.map_err(|error| failed(Kind::MediaUnavailable, &error))?.into_stream())
    }

    pub async fn delete(&self, object: Uuid) -> Result<(), Refusal> {
        match self.0.delete(&path(object)).await {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(failed(Kind::MediaUnavailable, &error)),
        }
    }

    /// The objects that this database refers to.
    pub fn objects(db: &mut Db) -> Result<Vec<Uuid>, StoreError> {
        db.rows("SELECT id FROM uploads WHERE world IS NOT NULL AND stored_at IS NOT NULL", &[])
    }

    /// Returns those of `objects` that are on neither shelf.
    pub async fn copy_to(&self, other: &Self, objects: &[Uuid]) -> anyhow::Result<Vec<Uuid>> {
        let mut missing = Vec::new();
        for &object in objects {
            if other.0.head(&path(object)).await.is_ok() {
                continue;
            }
            match self.0.get(&path(object)).await {
                Ok(found) => drop(other.put(object, found.bytes().await?).await?),
                Err(Error::NotFound { .. }) => missing.push(object),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(missing)
    }

    /// Deletes the bytes of what was removed, and of uploads that were never finished.
    pub async fn sweep(&self, store: &Store) -> Result<(), Refusal> {
        let sql = "SELECT id FROM uploads WHERE world IS NULL
            UNION ALL SELECT id FROM uploads WHERE stored_at IS NULL AND issued_at < ?1 LIMIT ?2";
        let yesterday = Time::now().plus_days(-1);
        for object in
            store.scan(move |db| db.rows::<Uuid>(sql, &[&yesterday, &SWEPT_AT_ONCE])).await?
        {
            self.delete(object).await?;
            store
                .write(move |db| db.execute("DELETE FROM uploads WHERE id = ?1", &[&object]))
                .await?;
        }
        Ok(())
    }
}

/// No caller's text is ever part of a path.
fn path(object: Uuid) -> object_store::path::Path {
    object.to_string().into()
}

fn failed(kind: Kind, error: &Error) -> Refusal {
    tracing::error!(%error, "the store of files failed");
    kind.because("The store of files is not available. Try again.").retry_in(5)
}
