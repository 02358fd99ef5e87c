//! The schema engine through its public interface. `conformance/go/tests` also compares it with Go on random input.

mod equality;
mod json;
mod limits;
mod openapi;
mod protobuf;
mod scalars;
mod yaml;

use coracle_schema::Type;

fn core(name: &str) -> &'static Type {
    Type::named(&format!("api.core.v1.{name}")).expect("a core type")
}

/// An outcome as text, so that one table holds results and errors.
fn shown<T: AsRef<[u8]>>(outcome: Result<T, coracle_schema::DecodeError>) -> String {
    match outcome {
        Ok(text) => String::from_utf8(text.as_ref().to_vec()).expect("UTF-8"),
        Err(error) => format!("error: {error}"),
    }
}
