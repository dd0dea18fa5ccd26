//! `receipt`.

use std::path::PathBuf;

use anyhow::Context as _;
use serde_json::{Map, Value, json};

use super::Common;
use crate::{files::read_text, gate::receipt};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a receipt's signature, with no server. Given a whole result, check its text too
    Verify {
        /// A receipt, a tool result or a JSON-RPC response
        file: PathBuf,
        /// A saved copy of /.well-known/jwks.json [default: the home's own keys]
        #[arg(long, value_name = "FILE")]
        keys: Option<PathBuf>,
    },
}

impl Command {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        let Self::Verify { file, keys } = self;
        let keys = match keys {
            Some(keys) => {
                serde_json::from_str(&read_text(&keys)?).context("--keys is not a key set")?
            }
            None => common.open().await?.home.ring.public_keys(),
        };
        let saved: Value =
            serde_json::from_str(&read_text(&file)?).context("the file is not JSON")?;
        let result = saved.get("result").unwrap_or(&saved);
        let (receipt, text) = match result.pointer("/content/0") {
            Some(block) => {
                (block.pointer("/_meta/sagasmith_auth_context_receipt"), block.get("text"))
            }
            None => (Some(&saved), None),
        };
        let receipt: &Map<_, _> =
            receipt.and_then(Value::as_object).context("it holds no receipt")?;
        let text = text.and_then(Value::as_str);
        receipt::verify(receipt.clone(), text, &keys)?;
        if let Some((copy, text)) = result.get("structuredContent").zip(text) {
            let is_same = serde_json::from_str(text).is_ok_and(|signed: Value| signed == *copy);
            anyhow::ensure!(is_same, "`structuredContent` differs from the text that was signed");
        }
        common.out().show(json!({ "genuine": true, "result_checked": text.is_some() }))
    }
}
