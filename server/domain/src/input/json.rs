use std::{cell::Cell, fmt};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::excerpt;

/// Far above any real request. It keeps `[0,0,0,…]` from taking 16 times its size in memory.
const MOST_VALUES: usize = 50_000;

/// Parses JSON, refusing repeated keys, since two readers might each keep a different one.
pub fn parse_json(bytes: &[u8]) -> Result<Value, serde_json::Error> {
    let mut deserializer = serde_json::Deserializer::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    let value = Strict { values: &Cell::new(0) }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    values: &'a Cell<usize>,
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.values.replace(self.values.get() + 1) >= MOST_VALUES {
            return Err(de::Error::custom(format!("more than {MOST_VALUES} values")));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! keep_as_it_is {
    ($($method:ident($type:ty)),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    keep_as_it_is!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            // serde_json hands over a number that it keeps digit for digit as a map with this one key.
            if key == "$serde_json::private::Number" && map.is_empty() {
                return access.next_value::<String>()?.parse().map(Value::Number).map_err(de::Error::custom);
            }
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("the key \"{}\" is repeated", excerpt(&key, 60))));
            }
            map.insert(key, access.next_value_seed(self)?);
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_and_oversized_json_is_refused() {
        let refusal = |text: &str| parse_json(text.as_bytes()).unwrap_err().to_string();
        assert!(refusal(r#"{"a": {"to": 1, "to": 2}}"#).contains("\"to\" is repeated"));
        assert!(refusal(&"[".repeat(10_000)).contains("recursion"));
        assert!(refusal(&format!("[{}0]", "0,".repeat(MOST_VALUES))).contains("more than"));
        assert!(refusal("{} {}").contains("trailing"));
    }

    #[test]
    fn numbers_keep_every_digit() {
        let numbers = "[9007199254740993123456789,1.10,-0.5]";
        assert_eq!(parse_json(numbers.as_bytes()).unwrap().to_string(), numbers);
    }

    #[test]
    fn a_byte_order_mark_is_ignored() {
        assert_eq!(parse_json("\u{feff}[1, \"é\", null]".as_bytes()).unwrap(), serde_json::json!([1, "é", null]));
    }
}
