//! Runs each target on its seeds, and on mutations of them that `SEED` decides.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::{TARGETS, Target, restructured};

const HANG: Duration = Duration::from_secs(60);

/// The slow targets get fewer, so that none takes long in a debug build.
fn mutations(target: &str) -> usize {
    match target {
        "cel" | "custom" | "patches" | "restore" => 300,
        "selectors" | "quantities" | "requests" => 10_000,
        _ => 1000,
    }
}

fn mutated(random: &mut fastrand::Rng, seeds: &[Vec<u8>], words: &[String]) -> Vec<u8> {
    let mut input = seeds[random.usize(..seeds.len())].clone();
    if random.bool()
        && let Some(changed) = restructured(&input, random.u64(..))
    {
        return changed;
    }
    for _ in 0..random.usize(1..=3) {
        let start = random.usize(..=input.len());
        let word = input[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let other = &seeds[random.usize(..seeds.len())];
        let borrowed = other[random.usize(..=other.len())..].iter().take(random.usize(1..40)).copied();
        let (length, replacement): (_, Vec<u8>) = match random.u8(..5) {
            0 => (1, vec![random.u8(..)]),
            1 => (random.usize(1..20), Vec::new()),
            2 => (0, borrowed.collect()),
            _ => (word, words[random.usize(..words.len())].clone().into()),
        };
        input.splice(start..input.len().min(start + length), replacement);
    }
    input
}

/// How many of the inputs are accepted. Fails with the input that has caused a panic or a hang.
fn accepted(target: &'static Target, inputs: &[Vec<u8>]) -> usize {
    let (outcomes, received) = mpsc::channel();
    let all = inputs.to_vec();
    thread::spawn(move || all.iter().try_for_each(|input| outcomes.send((target.run)(input))));
    let outcome = |input: &Vec<u8>| {
        received.recv_timeout(HANG).unwrap_or_else(|error| {
            let fault = if error == RecvTimeoutError::Timeout { "hangs" } else { "panics" };
            panic!("{} {fault} on b\"{}\"", target.name, input.escape_ascii())
        })
    };
    inputs.iter().filter_map(outcome).count()
}

#[test]
fn each_parser_withstands_mutations_of_its_seeds() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    for target in &TARGETS {
        let known = (target.seeds)();
        let good = accepted(target, &known);
        assert!(2 * good > known.len(), "{} accepts only {good} of its {} seeds", target.name, known.len());
        let (mut random, words) = (fastrand::Rng::with_seed(seed), Vec::from_iter(target.words()));
        let inputs: Vec<_> = (0..mutations(target.name)).map(|_| mutated(&mut random, &known, &words)).collect();
        accepted(target, &inputs);
    }
}
