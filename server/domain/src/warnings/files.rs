use super::{Code, Place, Warning};
use crate::email::Attachment;

const HARMLESS: &str = "csv doc docx gif jpeg jpg mp3 mp4 odt pdf png ppt pptx rtf txt xls xlsx zip";
/// Each of these begins with a signature.
const SIGNED: &str = "docx gif jpeg jpg pdf png pptx xlsx zip";
const ACTIVE: &str = "apk app bat cmd com cpl dll dmg docm exe hta htm html img iso jar js jse lnk msi pif ps1 reg \
    scr sh svg url vbe vbs wsf xlsm";

pub fn inspect(file: &Attachment) -> Option<Warning> {
    let name = file.filename.to_lowercase();
    // Windows drops dots and spaces at the end of a name.
    let (stem, last) = name.trim_end_matches(['.', ' ']).rsplit_once('.')?;
    let is_in =
        |list: &str, extension: &str| list.split(' ').any(|listed| listed == extension.trim_matches([' ', '_']));
    let detail = match stem.split('.').skip(1).find(|inner| is_in(HARMLESS, inner)) {
        Some(inner) if is_in(ACTIVE, last) => format!("{} opens as .{last}, not as .{}.", file.filename, inner.trim()),
        _ if is_in(HARMLESS, last) && file.is_program() => format!("{} holds a program.", file.filename),
        _ if is_in(SIGNED, last) && infer::get(&file.bytes).is_none() => {
            format!("{} does not hold what a .{last} file does, so it will not open.", file.filename)
        }
        _ => return None,
    };
    Some(Warning::new(Code::DoubleExtension, Place::Attachments, &file.filename, detail))
}
