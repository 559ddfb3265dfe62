//! The values of a policy. Each is checked as it is read, from a file and from a form alike.

use std::{fmt, str::FromStr, time::Duration};

use chrono::NaiveDate;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use super::is_inside;
use crate::email::normalise_domain;

const LONGEST_SPAN: Duration = Duration::from_secs(366 * 24 * 3600);

/// Declares a value that is stored as its text, and may be written as any TOML scalar.
macro_rules! written {
    ($(#[$doc:meta])* $name:ident($inner:ty) $(+ $copy:ident)?, |$text:ident| $parse:expr, |$value:ident| $show:expr) => {
        $(#[$doc])*
        #[derive(Clone, $($copy,)? Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let $text = text.trim();
                $parse.map(Self).map_err(Into::into)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $value = &self.0;
                fmt::Display::fmt(&$show, formatter)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                scalar(toml::Value::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    };
}

fn scalar<T: FromStr<Err = String>>(value: toml::Value) -> Result<T, String> {
    match value {
        toml::Value::String(text) => text.parse(),
        toml::Value::Datetime(date) => date.to_string().parse(),
        toml::Value::Array(_) | toml::Value::Table(_) => Err("Give one value here.".to_owned()),
        other => other.to_string().parse(),
    }
}

written!(
    Span(Duration) + Copy,
    |text| humantime::parse_duration(text)
        .ok()
        .filter(|span| *span <= LONGEST_SPAN)
        .ok_or("Write a time of at most a year, such as \"10s\", \"2h\" or \"3d\"."),
    |span| {
        let whole_in = |seconds: u64| {
            span.subsec_nanos() == 0 && span.as_secs() >= seconds && span.as_secs().is_multiple_of(seconds)
        };
        let unit = [(86_400, "d"), (3600, "h"), (60, "m")].into_iter().find(|&(seconds, _)| whole_in(seconds));
        unit.map_or_else(
            || humantime::format_duration(*span).to_string(),
            |(seconds, unit)| format!("{}{unit}", span.as_secs() / seconds),
        )
    }
);
written!(Domain(String), |text| normalise_domain(text.trim_start_matches('@')), |domain| domain);
written!(
    /// The name of a group, agent, connection or currency. Case never matters.
    Name(String),
    |text| Some(text.to_lowercase()).filter(|name| !name.is_empty()).ok_or("Give a name, or leave this out."),
    |name| name
);
written!(
    /// A table, role, tool or path. Case never matters.
    Resource(String),
    |text| Some(text.to_lowercase())
        .filter(|name| !name.is_empty() && !name.contains(Resource::SEPARATORS))
        .ok_or("Give a name without a comma, such as that of the folder above."),
    |name| name
);
written!(
    Amount(Decimal) + Copy,
    |text| Decimal::from_str_exact(text)
        .ok()
        .filter(Decimal::is_sign_positive)
        .ok_or("Write an amount such as 50 or 49.90."),
    |amount| amount
);
written!(
    Day(NaiveDate) + Copy,
    |text| text.parse::<NaiveDate>().map_err(|_| "Write a date such as 2027-03-31."),
    |day| day
);

/// One value or several, never none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct List<T>(pub Vec<T>);

/// What a list can hold, and what parts its entries when it is written as one text.
pub trait Listed: FromStr<Err = String> {
    const SEPARATORS: &[char] = &[',', ';', ' ', '\n'];
}

impl Listed for Domain {}
impl Listed for Name {}
impl Listed for Resource {
    const SEPARATORS: &[char] = &[',', '\n'];
}

impl<T: Listed> FromStr for List<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::of(text.split(T::SEPARATORS).filter(|entry| !entry.trim().is_empty()).map(str::parse))
    }
}

impl<T> List<T> {
    fn of(entries: impl Iterator<Item = Result<T, String>>) -> Result<Self, String> {
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        if entries.is_empty() { Err("List something here, or leave this out.".to_owned()) } else { Ok(Self(entries)) }
    }
}

impl<T: fmt::Display> fmt::Display for List<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
    }
}

impl<'de, T: Listed> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(entries) => Self::of(entries.into_iter().map(scalar)),
            one => scalar(one),
        }
        .map_err(D::Error::custom)
    }
}

impl Resource {
    /// Whether an entry of a connection's allow-list can touch this.
    pub fn overlaps(&self, entry: &str) -> bool {
        let entry = entry.to_lowercase();
        is_inside(&entry, &self.0) || is_inside(&self.0, &entry)
    }
}
