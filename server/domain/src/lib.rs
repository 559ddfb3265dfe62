//! Countersign's rules. Nothing here does I/O, reads a clock or draws a random number.

pub mod audit;
pub mod authority;
pub mod connection;
pub mod digest;
pub mod draft;
pub mod email;
pub mod envelope;
pub mod input;
pub mod mention;
pub mod network;
pub mod offer;
pub mod operation;
pub mod outcome;
pub mod policy;
pub mod proposal;
pub mod quota;
pub mod request;
pub mod search;
pub mod service;
pub mod status;
pub mod verdict;
pub mod warnings;

#[cfg(test)]
mod fixtures;

pub type Timestamp = chrono::DateTime<chrono::Utc>;

/// "1 recipient", "2 recipients".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of `text`, for quoting it in a message.
pub fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn capitalised(words: &str) -> String {
    let mut characters = words.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
