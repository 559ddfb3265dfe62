//! The formats of an audit export and an evidence bundle, and checking them with nothing but a public key.

pub mod bundle;
#[cfg(test)]
mod tests;
mod verifier;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use uuid::Uuid;
pub use verifier::Verifier;

use crate::{Timestamp, digest::Digest};

/// The chain's hash after one more event. It starts from 32 zero bytes.
pub fn link(previous: Digest, event: &str) -> Digest {
    Digest(Sha256::new().chain_update(previous).chain_update(event).finalize().into())
}

pub fn event_line(seq: i64, hash: Digest, event: &str) -> String {
    format!("{{\"seq\":{seq},\"hash\":\"{hash}\",\"event\":{event}}}")
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub tenant: Uuid,
    pub seq: i64,
    pub hash: Digest,
    pub at: Timestamp,
}

/// Something that is written on one line with its signature: `{"NAME":JSON,"signature":"HEX"}`.
pub trait Signed: Serialize + for<'de> Deserialize<'de> {
    const NAME: &str;

    fn json(&self) -> String {
        serde_json::to_string(self).expect("plain data serialises")
    }

    fn sign(&self, key: &SigningKey) -> Vec<u8> {
        key.sign(&message::<Self>(&self.json())).to_bytes().to_vec()
    }

    fn line(&self, signature: &[u8]) -> String {
        format!("{{\"{}\":{},\"signature\":\"{}\"}}", Self::NAME, self.json(), hex::encode(signature))
    }

    /// `None` if the line is not one of these. Otherwise it says too whether `key` signed it.
    fn read(line: &str, key: &VerifyingKey) -> Option<(Self, bool)> {
        let inner = line.strip_prefix("{\"")?.strip_prefix(Self::NAME)?.strip_prefix("\":")?.strip_suffix("\"}")?;
        let (json, signature) = inner.rsplit_once(",\"signature\":\"")?;
        let signature = hex::decode(signature)
            .ok()
            .filter(|bytes| hex::encode(bytes) == signature)
            .and_then(|bytes| Signature::from_slice(&bytes).ok());
        Some((
            serde_json::from_str(json).ok()?,
            signature.is_some_and(|signature| key.verify_strict(&message::<Self>(json), &signature).is_ok()),
        ))
    }
}

fn message<S: Signed>(json: &str) -> Vec<u8> {
    format!("countersign.{}.v1\n{json}", S::NAME).into_bytes()
}

impl Signed for Checkpoint {
    const NAME: &str = "checkpoint";
}

pub fn public_key(written: &str) -> Result<VerifyingKey, &'static str> {
    let bytes = hex::FromHex::from_hex(written.trim()).ok();
    bytes
        .and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok())
        .ok_or("give the 64 hex digits that `countersign audit key` prints")
}
