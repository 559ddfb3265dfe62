//! Characters that take no space. Many scripts need some of them, so each is judged by its neighbours.

/// The flags of England, Scotland and Wales are the only ordinary use of tag characters.
const FLAG_TAGS: [&str; 3] = [
    "\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];
/// A longer run can carry a message, whatever it is made of.
const LONGEST_ORDINARY_RUN: usize = 3;

pub fn code_point(c: char) -> String {
    format!("U+{:04X}", u32::from(c))
}

pub fn takes_no_space(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
            | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Embeddings, overrides and isolates.
pub fn reorders(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_right_to_left(c: char) -> bool {
    c.is_alphabetic()
        && matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{1e900}'..='\u{1e95f}')
}

/// Emoji, and the scripts after Latin, Greek and Cyrillic, which use joiners, selectors and word breaks.
fn shapes_with_marks(c: char) -> bool {
    c >= '\u{590}' && !matches!(c, '\u{1e00}'..='\u{203b}' | '\u{20a0}'..='\u{20cf}')
}

/// The invisible characters that the text has no ordinary need of, with their byte offsets.
pub fn find(text: &str) -> Vec<(usize, char)> {
    let has_right_to_left = !text.is_ascii() && text.contains(is_right_to_left);
    let (mut found, mut offset) = (Vec::new(), 0);
    while let Some(start) = text[offset..].find(takes_no_space).map(|at| offset + at) {
        offset = text[start..].find(|c| !takes_no_space(c)).map_or(text.len(), |at| start + at);
        let (run, before, after) =
            (&text[start..offset], text[..start].chars().next_back(), text[offset..].chars().next());
        if before == Some('🏴') && FLAG_TAGS.contains(&run) {
            continue;
        }
        let is_short = run.chars().nth(LONGEST_ORDINARY_RUN).is_none();
        let is_ordinary = |c| match c {
            '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{34f}' | '\u{180b}'..='\u{180f}' => {
                before.into_iter().chain(after).any(shapes_with_marks)
            }
            '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => {
                run.starts_with(c) && (before.is_some_and(|c| !c.is_ascii()) || after == Some('\u{20e3}'))
            }
            '\u{200f}' | '\u{61c}' | '\u{202b}' | '\u{2067}' => has_right_to_left,
            // Phones and spreadsheets wrap copied numbers in these, and they move nothing in left-to-right text.
            '\u{200e}' | '\u{202a}' | '\u{202c}' | '\u{2066}' | '\u{2068}' | '\u{2069}' => true,
            '\u{ad}' => before.is_some_and(char::is_alphabetic) && after.is_some_and(char::is_alphabetic),
            '\u{feff}' => before.is_none(),
            _ => false,
        };
        found.extend(run.char_indices().filter(|&(_, c)| !(is_short && is_ordinary(c))).map(|(at, c)| (start + at, c)));
    }
    found
}
