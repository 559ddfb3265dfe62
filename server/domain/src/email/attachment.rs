use std::{collections::HashMap, sync::LazyLock};

use base64::{
    Engine,
    alphabet::{STANDARD, URL_SAFE},
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use regex::Regex;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    digest::Digest,
    input::{Faults, Field},
    warnings::invisible,
};

const OPAQUE: &str = "application/octet-stream";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Attachment {
    pub filename: String,
    /// As the message declares it.
    pub content_type: String,
    /// Set for an image that the HTML shows.
    pub content_id: Option<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// How an attachment can be shown without running anything.
#[derive(Debug, PartialEq, Eq)]
pub enum Preview<'a> {
    Image(&'static str),
    Text(&'a str),
    None,
}

impl Attachment {
    pub fn preview(&self) -> Preview<'_> {
        match infer::get(&self.bytes) {
            Some(kind) if ["png", "jpg", "gif", "webp"].contains(&kind.extension()) => Preview::Image(kind.mime_type()),
            Some(kind) if kind.extension() == "pdf" => Preview::None,
            _ => str::from_utf8(&self.bytes)
                .ok()
                .filter(|text| !text.contains('\0'))
                .map_or(Preview::None, Preview::Text),
        }
    }

    /// The type that the bytes have, whatever the name and the declared type say.
    pub fn detected_type(&self) -> String {
        use infer::MatcherType::{App, Archive, Audio, Image, Video};
        match (infer::get(&self.bytes), self.preview()) {
            // Some signatures are two letters, which a text can begin with too.
            (_, Preview::Text(_)) => "Text".to_owned(),
            (None, _) => "Unrecognised data".to_owned(),
            (Some(kind), _) => {
                let family = match kind.matcher_type() {
                    App => "program",
                    Image => "image",
                    Audio | Video => "recording",
                    Archive if kind.extension() != "pdf" => "archive",
                    _ => "document",
                };
                format!("{} {family}", kind.extension().to_uppercase())
            }
        }
    }

    pub fn is_program(&self) -> bool {
        self.detected_type().ends_with("program")
    }
}

/// An entry of `attachments`.
pub struct File {
    path: String,
    filename: String,
    content_type: Option<String>,
    content_id: Option<String>,
    sha256: Option<String>,
    content: Content,
}

enum Content {
    Bytes(Vec<u8>),
    Upload(Uuid),
}

impl File {
    pub fn read(field: Field, faults: &mut Faults) -> Option<Self> {
        let path = field.path.clone();
        let mut object = field.object("filename, and content_base64, text or upload_id", faults)?;
        let mut checked = |field: Option<Field>, check: fn(&str) -> Result<String, String>| {
            let path = field.as_ref()?.path.clone();
            let line = field?.line(1000, faults)?;
            faults.keep(&path, check(&line))
        };
        let content_type = checked(object.take("content_type"), check_content_type);
        let content_id = checked(object.take("content_id"), check_content_id);
        let sha256 = checked(object.take("sha256"), |hash| Ok(hash.trim_start_matches("sha256:").to_lowercase()));
        let unnamed = Field { path: object.path_of("filename"), value: "".into() };
        let filename = checked(object.take("filename").or(Some(unnamed)), check_filename);
        let content = match (object.take("content_base64"), object.take("text"), object.take("upload_id")) {
            (Some(field), None, None) => {
                let path = field.path.clone();
                field.verbatim(faults).and_then(|text| faults.keep(&path, decode_base64(text))).map(Content::Bytes)
            }
            (None, Some(field), None) => field.verbatim(faults).map(|text| Content::Bytes(text.into_bytes())),
            (None, None, Some(field)) => {
                field.line(100, faults).map(|id| Content::Upload(id.parse().unwrap_or_default()))
            }
            _ => faults.keep(&path, Err("Give exactly one of content_base64, text and upload_id.".to_owned())),
        };
        object.finish(faults);
        Some(Self { path, filename: filename?, content_type, content_id, sha256, content: content? })
    }

    pub fn upload(&self) -> Option<Uuid> {
        if let Content::Upload(id) = self.content { Some(id) } else { None }
    }

    pub fn finish(self, uploads: &mut HashMap<Uuid, Vec<u8>>, faults: &mut Faults) -> Option<Attachment> {
        let bytes = match self.content {
            Content::Bytes(bytes) => bytes,
            Content::Upload(id) => {
                let fix =
                    "There is no such upload, it has expired, or this mail names it twice. Upload the file again.";
                faults.keep(&format!("{}.upload_id", self.path), uploads.remove(&id).ok_or_else(|| fix.to_owned()))?
            }
        };
        if let Some(stated) = self.sha256
            && let real = Digest::of(&bytes).to_string()
            && real != stated
        {
            faults.add(
                &format!("{}.sha256", self.path),
                format!("The content has the hash {real}. Send the file again."),
            );
        }
        let guessed =
            || mime_guess::from_path(&self.filename).first_raw().or(infer::get(&bytes).map(|kind| kind.mime_type()));
        let mut content_type = self.content_type.unwrap_or_else(|| guessed().unwrap_or(OPAQUE).to_owned());
        if content_type.starts_with("message/") || content_type.starts_with("multipart/") {
            // RFC 2046 forbids base64 for these types, and only base64 carries any bytes unchanged.
            content_type = OPAQUE.to_owned();
        } else if content_type.starts_with("text/")
            && !content_type.contains("charset")
            && str::from_utf8(&bytes).is_ok()
        {
            content_type.push_str("; charset=utf-8");
        }
        Some(Attachment { filename: self.filename, content_type, content_id: self.content_id, bytes })
    }
}

/// Takes either alphabet, wrapped or not, padded or not, bare or as a `data:` URL.
fn decode_base64(text: String) -> Result<Vec<u8>, String> {
    let start = if text.trim_start().starts_with("data:") { text.find(";base64,").map_or(0, |at| at + 8) } else { 0 };
    let mut text = text.into_bytes();
    text.drain(..start);
    text.retain(|byte| !byte.is_ascii_whitespace());
    let alphabet = if text.contains(&b'-') || text.contains(&b'_') { URL_SAFE } else { STANDARD };
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&alphabet, config).decode(text);
    decoded.map_err(|_| "This is not base64, or it was cut short. For plain text, use the field text.".to_owned())
}

fn check_filename(written: &str) -> Result<String, String> {
    let is_path = written.starts_with(['/', '\\'])
        || ["./", "~/"].iter().any(|start| written.starts_with(start))
        || written.get(1..3) == Some(":\\");
    let name = if is_path { written.rsplit(['/', '\\']).next().unwrap_or_default().trim() } else { written };
    if let Some((_, hidden)) =
        invisible::find(name).into_iter().chain(name.char_indices().filter(|(_, c)| invisible::reorders(*c))).next()
    {
        Err(format!("The name holds the invisible character {}. Remove it.", invisible::code_point(hidden)))
    } else if name.trim_matches('.').is_empty() || name.len() > 255 {
        Err("Give a file name of up to 255 bytes, such as invoice.pdf.".to_owned())
    } else if name.contains(['/', '\\', '"', '<', '>']) || name.contains("=?") {
        Err("Mail programs change a name that holds / \\ \" < > or =?. Choose one without.".to_owned())
    } else {
        Ok(name.to_owned())
    }
}

fn check_content_type(written: &str) -> Result<String, String> {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?-u)([\w.+-]+/[\w.+-]+)((?: *; *(?i:charset|method)=(?:[\w.-]+|"[\w.-]+"))*);?$"#)
            .expect("a valid pattern")
    });
    let fault = "Give a media type such as application/pdf, with no parameter but charset or method, or leave it out.";
    let (_, [essence, parameters]) = TYPE.captures(written).filter(|_| written.len() <= 200).ok_or(fault)?.extract();
    Ok(essence.to_lowercase() + parameters)
}

fn check_content_id(written: &str) -> Result<String, String> {
    let id = written.trim_start_matches("cid:").trim_matches(['<', '>']);
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "._-@+$".contains(c));
    if is_plain && (1..=200).contains(&id.len()) {
        Ok(id.to_owned())
    } else {
        Err("Use letters, digits and . _ - @ only.".to_owned())
    }
}
