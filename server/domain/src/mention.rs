//! Whether stored content mentions a person's address.

use regex::bytes::Regex;

use crate::{
    draft::Action,
    email::Mailbox,
    operation::{Change, commit::Content},
};

pub struct Mention {
    pub address: String,
    pattern: Regex,
}

impl Mention {
    pub fn of(written: &str) -> Result<Self, String> {
        let mailbox = Mailbox::parse(written)?;
        let (local, domain) = mailbox.address.rsplit_once('@').unwrap_or_default();
        let domains: Vec<_> = [domain.to_owned()]
            .into_iter()
            .chain(mailbox.unicode_domain())
            .map(|domain| regex::escape(&domain))
            .collect();
        // Not part of a longer address. An escape such as \n may stand before it, since stored text is often JSON.
        let (before, after) =
            (r"(?:^|(?-u:[^\w.+-])|\\[nrt]|%[0-9a-f]{2}|\.\.)", r"(?:$|(?-u:[^\w.-])|\.(?:$|(?-u:\W)))");
        let pattern =
            Regex::new(&format!("(?i){before}{}(?:@|%40)(?:{}){after}", regex::escape(local), domains.join("|")));
        Ok(Self { pattern: pattern.map_err(|error| error.to_string())?, address: mailbox.address })
    }

    pub fn is_in(&self, bytes: impl AsRef<[u8]>) -> bool {
        self.pattern.is_match(bytes.as_ref())
    }

    /// Looks inside encoded bodies and files too.
    pub fn is_in_action(&self, action: &Action) -> bool {
        let whole = match action {
            Action::Email(email) => serde_json::to_vec(email),
            Action::Operation(operation) => serde_json::to_vec(operation),
        };
        whole.is_ok_and(|whole| self.is_in(whole)) || action.files().iter().any(|file| self.is_in(file))
    }
}

impl Action {
    /// The bytes of each file that it carries.
    pub fn files(&self) -> Vec<Vec<u8>> {
        match self {
            Self::Email(email) => email.attachments.iter().map(|file| file.bytes.clone()).collect(),
            Self::Operation(operation) => match &operation.change {
                Change::Commit(commit, _) => {
                    commit.files.iter().map(|file| &file.content).map(Content::bytes).collect()
                }
                _ => Vec::new(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_found_in_any_setting_but_not_inside_another() {
        let mention = Mention::of("Jo <jo@bücher.example>").unwrap();
        for text in [
            "JO@xn--bcher-kva.example",
            "write to jo@bücher.example.",
            r"a\njo@bücher.example,",
            "?to=jo%40xn--bcher-kva.example",
        ] {
            assert!(mention.is_in(text), "{text}");
        }
        for text in ["mojo@bücher.example", "a.jo@bücher.example", "jo@bücher.example.net", "jo@bücher.examples"] {
            assert!(!mention.is_in(text), "{text}");
        }
    }
}
