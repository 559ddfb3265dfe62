//! Whether inline styles leave text readable.

use csscolorparser::Color;
use html5gum::StartTag;

use super::attribute;

const SMALLEST_READABLE_PIXELS: f32 = 5.0;
const LEAST_READABLE_DIFFERENCE: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Appearance {
    is_removed: bool,
    is_invisible: bool,
    opacity: f32,
    font_pixels: f32,
    colour: [f32; 4],
    background: [f32; 4],
}

impl Default for Appearance {
    fn default() -> Self {
        let (colour, background) = ([0.0, 0.0, 0.0, 1.0], [1.0; 4]);
        Self { is_removed: false, is_invisible: false, opacity: 1.0, font_pixels: 16.0, colour, background }
    }
}

impl Appearance {
    pub fn is_hidden(&self) -> bool {
        let difference =
            (0..3).map(|channel| (self.colour[channel] - self.background[channel]).abs()).fold(0.0, f32::max);
        self.is_removed
            || self.is_invisible
            || self.font_pixels < SMALLEST_READABLE_PIXELS
            || difference * self.colour[3] * self.opacity < LEAST_READABLE_DIFFERENCE
    }

    /// The appearance inside `tag`, whose parent has this one.
    pub fn inside(mut self, tag: &StartTag<()>) -> Self {
        let (parent_pixels, mut clips, mut is_flat) = (self.font_pixels, false, false);
        let style = attribute(tag, "style").unwrap_or_default().to_ascii_lowercase().replace("!important", "");
        let (colour, background) = (attribute(tag, "color"), attribute(tag, "bgcolor"));
        // Browsers honour these two attributes on some elements only.
        let colour = colour.as_deref().filter(|_| tag.name.as_slice() == b"font").map(|value| ("color", value));
        let background = background
            .as_deref()
            .filter(|_| {
                matches!(tag.name.as_slice(), b"table" | b"thead" | b"tbody" | b"tfoot" | b"tr" | b"td" | b"th")
            })
            .map(|value| ("background", value));
        let declared = style.split(';').filter_map(|declaration| declaration.split_once(':'));
        for (property, value) in colour.into_iter().chain(background).chain(declared) {
            let value = value.trim();
            match property.trim() {
                "display" => self.is_removed |= value == "none",
                "visibility" => self.is_invisible = value != "visible",
                "opacity" => self.opacity *= value.parse().ok().or(pixels(value, 1.0)).unwrap_or(1.0_f32).min(1.0),
                "font-size" | "font" => {
                    self.font_pixels =
                        value.split([' ', '/']).find_map(|word| pixels(word, parent_pixels)).unwrap_or(parent_pixels);
                }
                "color" => self.colour = value.parse().map_or(self.colour, |colour: Color| colour.to_array()),
                "background" | "background-color" => self.paint(value),
                "overflow" => clips = value != "visible",
                "height" | "max-height" | "width" | "max-width" | "line-height" => {
                    is_flat |= !value.ends_with('%')
                        && pixels(value, parent_pixels).is_some_and(|size| size < SMALLEST_READABLE_PIXELS);
                }
                "margin-left" | "padding-left" => {
                    self.is_removed |= pixels(value, parent_pixels).is_some_and(|size| size > 2000.0)
                }
                _ => {}
            }
        }
        self.is_removed |= clips && is_flat;
        self
    }

    fn paint(&mut self, value: &str) {
        if value == "currentcolor" {
            self.background = self.colour;
        } else if let Some(paint) =
            [value].into_iter().chain(value.split(' ')).find_map(|word| word.parse::<Color>().ok())
        {
            let paint = paint.to_array();
            self.background = std::array::from_fn(|at| paint[at] * paint[3] + self.background[at] * (1.0 - paint[3]));
        }
    }
}

fn pixels(length: &str, parent: f32) -> Option<f32> {
    let (number, unit) =
        length.split_at(length.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(length.len()));
    let number: f32 = number.parse().ok()?;
    let scale = match unit {
        "" => return (number == 0.0).then_some(0.0),
        "px" => 1.0,
        "pt" => 4.0 / 3.0,
        "em" => parent,
        "ex" | "ch" => parent / 2.0,
        "%" => parent / 100.0,
        "mm" => 3.8,
        "cm" => 38.0,
        "in" => 96.0,
        _ => 16.0,
    };
    Some(number * scale)
}
