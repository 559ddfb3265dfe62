use ed25519_dalek::VerifyingKey;

use super::{Checkpoint, Signed, bundle::Bundle, event_line, link};
use crate::digest::Digest;

/// Checks an export or a bundle a line at a time, in constant memory.
pub struct Verifier {
    key: VerifyingKey,
    /// A checkpoint that whoever verifies has kept from before, and trusts.
    earlier: Option<Checkpoint>,
    line: i64,
    hash: Digest,
    verdict: Option<String>,
}

impl Verifier {
    pub fn new(key: VerifyingKey, earlier: Option<Checkpoint>) -> Self {
        Self { key, earlier, line: 0, hash: Digest::default(), verdict: None }
    }

    pub fn feed(&mut self, line: &str) -> Result<(), String> {
        self.line += 1;
        // Moving a file between systems may add these, and they carry no meaning.
        let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        let checked = match &self.verdict {
            Some(_) if line.is_empty() => Ok(()),
            Some(_) => Err("was added after the signature".to_owned()),
            None if line.starts_with("{\"seq\":") => self.event(line),
            None => self.ending(line),
        };
        checked.map_err(|fault| format!("line {} {fault}", self.line))
    }

    /// Says what has been shown.
    pub fn finish(self) -> Result<String, String> {
        self.verdict
            .ok_or_else(|| format!("line {} is missing: the file ends without a signed checkpoint", self.line + 1))
    }

    fn event(&mut self, line: &str) -> Result<(), String> {
        let seq = line["{\"seq\":".len()..].split(',').next().and_then(|seq| seq.parse::<i64>().ok());
        if let Some(seq) = seq.filter(|&seq| seq != self.line) {
            return Err(format!("holds event {seq}: event {} was removed or moved", self.line));
        }
        let event = line.split_once(",\"event\":").and_then(|(_, rest)| rest.strip_suffix('}')).unwrap_or_default();
        self.hash = link(self.hash, event);
        if line != event_line(self.line, self.hash, event) {
            return Err("was changed".to_owned());
        }
        match &self.earlier {
            Some(earlier) if earlier.seq == self.line && earlier.hash != self.hash => {
                Err("differs from the earlier checkpoint: the history up to it was rewritten".to_owned())
            }
            _ => Ok(()),
        }
    }

    fn ending(&mut self, line: &str) -> Result<(), String> {
        let unsigned = || Err("is not signed by this key: it was changed, or the key is another".to_owned());
        if let Some((bundle, is_signed)) = Bundle::read(line, &self.key).filter(|_| self.line == 1) {
            if self.earlier.is_some() {
                return Err("is a bundle, and only an export can be checked against a checkpoint".to_owned());
            }
            return if is_signed { bundle.check().map(|summary| self.verdict = Some(summary)) } else { unsigned() };
        }
        let (checkpoint, is_signed) =
            Checkpoint::read(line, &self.key).ok_or("was changed: it is neither an event nor a checkpoint")?;
        match &self.earlier {
            _ if !is_signed => unsigned(),
            _ if checkpoint.seq != self.line - 1 => {
                Err(format!("is the checkpoint of {} events, and {} come before it", checkpoint.seq, self.line - 1))
            }
            _ if checkpoint.hash != self.hash => {
                Err("does not match the lines before it: they were changed, and their hashes worked out again"
                    .to_owned())
            }
            Some(earlier) if earlier.seq > checkpoint.seq => {
                Err(format!("ends before the earlier checkpoint's {} events: the history was cut back", earlier.seq))
            }
            _ => {
                self.verdict = Some(format!(
                    "{} events of tenant {} are whole and in order, sealed at {}.",
                    checkpoint.seq,
                    checkpoint.tenant,
                    checkpoint.at.to_rfc3339()
                ));
                Ok(())
            }
        }
    }
}
