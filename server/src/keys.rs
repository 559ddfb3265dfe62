//! The keys that are kept outside the database. Each generation is one file, from which its keys are derived.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use countersign_domain::digest::Digest;
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use sha2::Sha256;

use crate::OpenError;

const NONCE_LENGTH: usize = 24;

pub struct Keys {
    pub fingerprint: Digest,
    pub signing: ed25519_dalek::SigningKey,
    mac: Hmac<Sha256>,
    cipher: XChaCha20Poly1305,
}

impl Keys {
    fn derive(seed: &[u8; 32]) -> Self {
        let hmac = |key: &[u8]| Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
        let key_for = |purpose: &str| hmac(seed).chain_update(purpose).finalize().into_bytes();
        Self {
            fingerprint: Digest(key_for("fingerprint").into()),
            signing: ed25519_dalek::SigningKey::from_bytes(&key_for("signing").into()),
            mac: hmac(&key_for("mac")),
            cipher: XChaCha20Poly1305::new(&key_for("encryption")),
        }
    }

    /// `subject` must begin with a tag that says what kind of thing it is.
    pub fn mac(&self, subject: Digest) -> Vec<u8> {
        self.mac.clone().chain_update(subject).finalize().into_bytes().to_vec()
    }

    pub fn verifies(&self, subject: Digest, mac: &[u8]) -> bool {
        self.mac.clone().chain_update(subject).verify_slice(mac).is_ok()
    }

    pub fn seal(&self, place: &[u8], secret: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_LENGTH] = rand::random();
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: secret, aad: place });
        [nonce.to_vec(), sealed.expect("a secret is far below the cipher's limit")].concat()
    }

    pub fn open(&self, place: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LENGTH>()?;
        self.cipher.decrypt(nonce.into(), Payload { msg: sealed, aad: place }).ok()
    }
}

pub struct Keyring {
    folder: PathBuf,
    loaded: Mutex<HashMap<i32, Arc<Keys>>>,
}

impl Keyring {
    pub fn new(data_dir: &Path) -> Self {
        Self { folder: data_dir.join("keys"), loaded: Mutex::default() }
    }

    fn path(&self, generation: i32) -> PathBuf {
        self.folder.join(format!("{generation}.key"))
    }

    /// The keys of a generation, provided they are the ones that the database was set up with.
    pub fn get(&self, generation: i32, fingerprint: Digest) -> Result<Arc<Keys>, OpenError> {
        let keys = Some(self.load(generation)?).filter(|keys| keys.fingerprint == fingerprint);
        keys.ok_or_else(|| OpenError::MissingKey(self.path(generation)))
    }

    fn load(&self, generation: i32) -> Result<Arc<Keys>, OpenError> {
        if let Some(keys) = self.loaded.lock().get(&generation) {
            return Ok(keys.clone());
        }
        let path = self.path(generation);
        let seed = match fs::read_to_string(&path) {
            Ok(text) => hex::FromHex::from_hex(text.trim()).ok(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(OpenError::File(path, error)),
        };
        let keys = Arc::new(Keys::derive(&seed.ok_or(OpenError::MissingKey(path))?));
        self.loaded.lock().insert(generation, keys.clone());
        Ok(keys)
    }

    /// Makes a generation's file, unless it exists.
    pub fn create(&self, generation: i32) -> Result<Arc<Keys>, OpenError> {
        let write = || {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            // Root may make the file for a server that runs as another user.
            std::os::unix::fs::fchown(
                file.as_file(),
                Some(std::os::unix::fs::MetadataExt::uid(&fs::metadata(&self.folder)?)),
                None,
            )?;
            writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
            file.as_file().sync_all()?;
            match file.persist_noclobber(self.path(generation)) {
                Err(refusal) if refusal.error.kind() != io::ErrorKind::AlreadyExists => Err(refusal.error),
                _ => fs::File::open(&self.folder)?.sync_all(),
            }
        };
        write().map_err(|error| OpenError::File(self.folder.clone(), error))?;
        self.load(generation)
    }
}

/// A random token, whose prefix says what it opens.
pub fn new_token(prefix: &str) -> String {
    format!("{prefix}_{}", hex::encode(rand::random::<[u8; 24]>()))
}
