//! Finds the amount that a request states.

use rust_decimal::Decimal;
use serde_json::Value;

#[derive(Default)]
pub struct Money {
    pub amount: Option<Decimal>,
    pub currency: Option<String>,
    /// Something in the request is called an amount, but no single one can be read.
    pub is_unclear: bool,
}

/// The amount and its currency, where there is exactly one of each. With more, which one counts is anyone's guess.
pub fn stated_in(arguments: Option<&Value>, query: &str) -> Money {
    let query = percent_encoding::percent_decode_str(query).decode_utf8_lossy().to_lowercase();
    let named = |word| {
        let mut found = Vec::from_iter(query.contains(word).then_some(("", &Value::Null)));
        arguments.into_iter().for_each(|arguments| collect(arguments, word, &mut found));
        found
    };
    let amounts = named("amount");
    let amount = match amounts[..] {
        [("amount", Value::Number(number))] => Decimal::from_str_exact(number.as_str()).ok(),
        [("amount", Value::String(text))] if !text.contains('_') => Decimal::from_str_exact(text).ok(),
        _ => None,
    }
    .filter(Decimal::is_sign_positive);
    let currency =
        if let [(_, Value::String(code))] = named("currency")[..] { Some(crate::excerpt(code, 20)) } else { None };
    Money { amount, currency, is_unclear: amount.is_none() && !amounts.is_empty() }
}

fn collect<'a>(value: &'a Value, word: &str, found: &mut Vec<(&'a str, &'a Value)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, word, found)),
        Value::Object(entries) => {
            for (key, inner) in entries {
                found.extend(key.to_lowercase().contains(word).then_some((key.as_str(), inner)));
                collect(inner, word, found);
            }
        }
        _ => {}
    }
}
