//! The field numbers of gnostic's `openapi.v2` messages.

use super::Shape::{self, Choice, Double, Each, Named, Object, Plain, Within, Yaml};
use super::{EXTERNAL_DOCS, NO_EXTENSIONS, SECURITY, STRINGS};

pub(super) static DOCUMENT: Shape = Object(
    &[
        ("swagger", 1, Plain),
        ("info", 2, INFO),
        ("paths", 8, Named(2, &PATH)),
        ("definitions", 9, Named(1, &SCHEMA)),
        ("parameters", 10, Named(1, &PARAMETER)),
        ("security", 12, SECURITY),
        ("securityDefinitions", 13, Named(1, &Within(2, &API_KEY))),
    ],
    16,
);

const INFO: Shape = Object(&[("title", 1, Plain), ("version", 2, Plain), ("description", 3, Plain)], 7);

const API_KEY: Shape =
    Object(&[("type", 1, Plain), ("name", 2, Plain), ("in", 3, Plain), ("description", 4, Plain)], 5);

static PATH: Shape = Object(
    &[
        ("get", 2, OPERATION),
        ("put", 3, OPERATION),
        ("post", 4, OPERATION),
        ("delete", 5, OPERATION),
        ("options", 6, OPERATION),
        ("head", 7, OPERATION),
        ("patch", 8, OPERATION),
        ("parameters", 9, PARAMETERS),
    ],
    10,
);

const OPERATION: Shape = Object(
    &[
        ("tags", 1, STRINGS),
        ("summary", 2, Plain),
        ("description", 3, Plain),
        ("operationId", 5, Plain),
        ("produces", 6, STRINGS),
        ("consumes", 7, STRINGS),
        ("parameters", 8, PARAMETERS),
        ("responses", 9, Named(1, &Within(1, &RESPONSE))),
        ("schemes", 10, STRINGS),
        ("deprecated", 11, Plain),
    ],
    13,
);

const PARAMETERS: Shape = Each(&Choice(|item| if item.is_reference() { &REFERENCE } else { &SPELT_OUT }));
static REFERENCE: Shape = Within(2, &Object(&[("$ref", 1, Plain), ("description", 2, Plain)], NO_EXTENSIONS));
static SPELT_OUT: Shape = Within(1, &PARAMETER);

const PARAMETER: Shape = Choice(|parameter| match parameter.members.get("in").map(|place| place.get()) {
    Some(r#""body""#) => &IN_BODY,
    Some(r#""path""#) => &Within(2, &Within(4, &IN_PATH)),
    _ => &Within(2, &Within(3, &IN_QUERY)),
});

static IN_BODY: Shape = Within(
    1,
    &Object(
        &[
            ("description", 1, Plain),
            ("name", 2, Plain),
            ("in", 3, Plain),
            ("required", 4, Plain),
            ("schema", 5, Choice(|_| &SCHEMA)),
        ],
        6,
    ),
);

const IN_PATH: Shape = Object(
    &[
        ("required", 1, Plain),
        ("in", 2, Plain),
        ("description", 3, Plain),
        ("name", 4, Plain),
        ("type", 5, Plain),
        ("uniqueItems", 19, Plain),
    ],
    22,
);

const IN_QUERY: Shape = Object(
    &[
        ("required", 1, Plain),
        ("in", 2, Plain),
        ("description", 3, Plain),
        ("name", 4, Plain),
        ("type", 6, Plain),
        ("uniqueItems", 20, Plain),
    ],
    23,
);

static RESPONSE: Shape = Object(&[("description", 1, Plain), ("schema", 2, Within(1, &SCHEMA))], 5);

static SCHEMA: Shape = Object(
    &[
        ("$ref", 1, Plain),
        ("format", 2, Plain),
        ("title", 3, Plain),
        ("description", 4, Plain),
        ("default", 5, Yaml),
        ("multipleOf", 6, Double),
        ("maximum", 7, Double),
        ("exclusiveMaximum", 8, Plain),
        ("minimum", 9, Double),
        ("exclusiveMinimum", 10, Plain),
        ("maxLength", 11, Plain),
        ("minLength", 12, Plain),
        ("pattern", 13, Plain),
        ("maxItems", 14, Plain),
        ("minItems", 15, Plain),
        ("uniqueItems", 16, Plain),
        ("maxProperties", 17, Plain),
        ("minProperties", 18, Plain),
        ("required", 19, STRINGS),
        ("enum", 20, Each(&Yaml)),
        ("additionalProperties", 21, ADDITIONAL_PROPERTIES),
        ("type", 22, Within(1, &STRINGS)),
        ("items", 23, Within(1, &Each(&SCHEMA))),
        ("allOf", 24, Each(&SCHEMA)),
        ("properties", 25, Named(1, &SCHEMA)),
        ("externalDocs", 29, EXTERNAL_DOCS),
        ("example", 30, Yaml),
    ],
    31,
);

const ADDITIONAL_PROPERTIES: Shape =
    Choice(|value| if value.is_object() { &ADDITIONAL_SCHEMA } else { &Within(2, &Plain) });

static ADDITIONAL_SCHEMA: Shape = Within(1, &SCHEMA);
