//! Protobuf, as a client's object.

#![no_main]

use coracle_schema::protobuf;
use coracle_schema_fuzz::{check_storable, kinds};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = protobuf::open(input);
    for ty in kinds() {
        if let Ok(object) = protobuf::decode(input, ty) {
            check_storable(&object, ty);
            protobuf::decode(&protobuf::encode(&object, ty), ty).expect("an answer can be sent back");
        }
    }
});
