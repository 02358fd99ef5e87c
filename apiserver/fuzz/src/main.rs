//! Runs the target that `FUZZ_TARGET` names. With `FUZZ_PREPARE=DIRECTORY`, it only writes each target's seeds and
//! dictionary there.

#![no_main]

use std::sync::LazyLock;
use std::{env, process};

use coracle::fuzzing::{TARGETS, Target, restructured};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

libfuzzer_sys::fuzz_target!(
    init: if let Some(directory) = env::var_os("FUZZ_PREPARE") {
        TARGETS.iter().try_for_each(|target| target.prepare(directory.as_ref())).expect("a directory to write to");
        process::exit(0);
    },
    |input: &[u8]| {
        (TARGET.run)(input);
    }
);

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = seed.is_multiple_of(3).then(|| restructured(&buffer[..size], seed.into())).flatten();
    match changed.filter(|changed| changed.len() <= most) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, most),
    }
});
