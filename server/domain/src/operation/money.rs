//! Finds the amount that a request states.

use rust_decimal::Decimal;
use serde_json::Value;

/// The amount and its currency, where there is exactly one of each. With more, which one counts is anyone's guess.
pub fn stated_in(arguments: Option<&Value>) -> (Option<Decimal>, Option<String>) {
    let only = |word| {
        let mut found = Vec::new();
        arguments.into_iter().for_each(|arguments| collect(arguments, word, &mut found));
        found.pop().filter(|_| found.is_empty())
    };
    let amount = only("amount").filter(|(key, _)| *key == "amount").and_then(|(_, value)| match value {
        Value::Number(number) => Decimal::from_str_exact(number.as_str()).ok(),
        Value::String(text) if !text.contains('_') => Decimal::from_str_exact(text).ok(),
        _ => None,
    });
    (
        amount.filter(Decimal::is_sign_positive),
        only("currency").and_then(|(_, value)| value.as_str()).map(|code| crate::excerpt(code, 20)),
    )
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
