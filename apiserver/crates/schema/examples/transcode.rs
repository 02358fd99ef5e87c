//! Runs the codecs on requests from standard input, so that tests in other languages can compare them with their own.
//!
//! Each line is `{"operation": "json", "type": "api.core.v1.Pod", "input": "<base64>"}`, and gets the line
//! `{"output": "<base64>", "strictErrors": [...]}` or `{"error": "..."}` in return.

use std::error::Error;
use std::io::{BufRead, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use coracle_schema::{Quantity, Type, Value, duration, json, patch, protobuf, yaml};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let mut out = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() {
        let answer = answer(&serde_json::from_str(&line?)?).unwrap_or_else(|error| json!({"error": error.to_string()}));
        out.write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(())
}

fn answer(request: &Value) -> Outcome<Value> {
    let text = |name: &str| request[name].as_str().unwrap_or_default();
    let input = BASE64_STANDARD.decode(text("input"))?;
    let ty = match text("type") {
        "" => &Type::Any,
        name => Type::named(name).ok_or("no such type")?,
    };
    let mut strict_errors = Vec::new();
    let output = match text("operation") {
        "json" => {
            let decoded = json::decode(&input, ty)?;
            strict_errors = decoded.strict_errors;
            json::encode(&decoded.value, ty)
        }
        "indent" => json::indent(&input),
        "json-to-protobuf" => protobuf::encode(&json::decode(&input, ty)?.value, ty),
        "protobuf-to-json" => json::encode(&protobuf::decode(&input, ty)?, ty),
        "json-to-yaml" => yaml::encode(&json::read(&input)?),
        "yaml-to-json" => {
            let converted = yaml::to_json(&input)?;
            strict_errors = converted.strict_errors;
            converted.json
        }
        "strategic" => {
            let mut pair = json::read(&input)?;
            let change = pair[1].take();
            patch::strategic(&mut pair[0], &change, ty)?;
            json::encode(&pair[0], &Type::Any)
        }
        "quantities" => describe_quantities(str::from_utf8(&input)?)?.into_bytes(),
        "duration" => duration::format(duration::parse(str::from_utf8(&input)?)?).into_bytes(),
        _ => return Err("no such operation".into()),
    };
    Ok(json!({"output": BASE64_STANDARD.encode(output), "strictErrors": strict_errors}))
}

/// For `a b`: a, a in whole thousandths, the sum, the difference and the order.
fn describe_quantities(pair: &str) -> Outcome<String> {
    let (left, right) = pair.split_once(' ').ok_or("two quantities are expected")?;
    let (left, right): (Quantity, Quantity) = (left.parse()?, right.parse()?);
    let (sum, difference) = (left.clone() + right.clone(), left.clone() - right.clone());
    Ok(format!("{left} {} {sum} {difference} {}", left.round_up_to_milli(), left.cmp(&right) as i8))
}
