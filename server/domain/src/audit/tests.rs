use proptest::prelude::*;

use super::*;
use crate::fixtures;

fn key() -> SigningKey {
    SigningKey::from_bytes(&[7; 32])
}

fn export(events: impl IntoIterator<Item = u32>) -> (Vec<String>, Checkpoint) {
    let (mut lines, mut hash) = (Vec::new(), Digest::default());
    for (seq, number) in (1..).zip(events) {
        let event = format!("{{\"n\":{number}}}");
        hash = link(hash, &event);
        lines.push(event_line(seq, hash, &event));
    }
    let checkpoint = Checkpoint { tenant: Uuid::nil(), seq: lines.len() as i64, hash, at: fixtures::now() };
    lines.push(checkpoint.line(&checkpoint.sign(&key())));
    (lines, checkpoint)
}

fn verify(lines: &[String], earlier: Option<Checkpoint>) -> Result<String, String> {
    let mut verifier = Verifier::new(key().verifying_key(), earlier);
    lines.iter().try_for_each(|line| verifier.feed(line))?;
    verifier.finish()
}

#[test]
fn a_history_that_was_rewritten_or_cut_fails_against_an_earlier_checkpoint() {
    let earlier = || Some(export([1, 2, 3]).1);
    assert!(verify(&export([1, 2, 3, 4]).0, earlier()).is_ok());
    assert!(verify(&export([1, 9, 3, 4]).0, earlier()).unwrap_err().contains("rewritten"));
    assert!(verify(&export([1, 2]).0, earlier()).unwrap_err().contains("cut back"));
}

#[test]
fn hashes_worked_out_again_fail_at_the_signature() {
    let (mut forged, real) = (export([1, 9]).0, export([1, 2]).0);
    forged[2] = real[2].clone();
    assert!(verify(&forged, None).unwrap_err().starts_with("line 3 does not match"));
}

proptest! {
    #![proptest_config(fixtures::seeded())]

    #[test]
    fn the_first_line_that_was_changed_removed_or_moved_is_named(at in 0..6_usize, harm in 0..3, column: prop::sample::Index) {
        let mut lines = export(0..5).0;
        match harm {
            0 => drop(lines.remove(at)),
            1 if at < 5 => lines.swap(at, at + 1),
            _ => {
                let column = column.index(lines[at].len());
                let other = if lines[at].as_bytes()[column] == b'1' { "2" } else { "1" };
                lines[at].replace_range(column..=column, other);
            }
        }
        let fault = verify(&lines, None).unwrap_err();
        prop_assert!(fault.starts_with(&format!("line {} ", at + 1)), "{}", fault);
    }
}
