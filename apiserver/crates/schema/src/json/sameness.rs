//! Whether two values are the same once they are stored.

use super::float_text;
use crate::{Number, Value};

/// Equality in which a number is what it is written as. A client's `1.0` reads back as the integer `1`, and
/// `10000000000000000000`, which is a float to a client's decoder, as an unsigned integer.
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        _ if left.is_shared_with(right) => true,
        (Value::Number(float), Value::Number(whole)) | (Value::Number(whole), Value::Number(float))
            if float.is_f64() && !whole.is_f64() =>
        {
            is_written_as(float, whole)
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => left.is_like(right, same),
        _ => left == right,
    }
}

/// Several large integers round to one float, and only one of them has its digits.
fn is_written_as(float: &Number, whole: &Number) -> bool {
    let rounded = float.as_f64().filter(|float| Some(*float) == whole.as_f64());
    rounded.is_some_and(|float| float == 0.0 || float_text(float) == whole.to_string())
}

#[cfg(test)]
mod tests {

    use crate::{Type, json};

    #[test]
    fn a_number_is_the_same_as_what_it_reads_back_as() {
        let parse = |text: &str| json::parse(text.as_bytes()).unwrap().value;
        for text in ["1.0", "1e3", "-0.0", "1.2345678901234567e18", "10000000000000000000", "18446744073709551615"] {
            let stored = json::read(&json::encode(&parse(text), &Type::Any)).unwrap();
            assert!(super::same(&parse(text), &stored) && super::same(&stored, &parse(text)), "{text}");
        }
        assert!(!super::same(&parse("9007199254740992.0"), &parse("9007199254740993")));
        assert!(!super::same(&parse("[1.5]"), &parse("[1]")));
    }
}
