//! The table's rules, on a clock that the test sets.

use super::*;

struct Scene {
    clients: StuckClients,
    now: Instant,
}

/// `USER ADDRESS AGENT RESOURCE VERB`, with `-` for no user.
fn client(text: &str) -> Client {
    let [user, address, agent, resource, verb] = text.split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
    let verb = if verb == "list" { "list" } else { "watch" };
    Client::new(user.trim_matches('-'), address.parse().ok(), agent, resource, verb)
}

fn cause() -> Cause {
    Cause { code: 400, reason: "BadRequest".to_owned(), message: "no".repeat(1000) }
}

impl Scene {
    fn new() -> Self {
        Scene { clients: StuckClients::new(&Metrics::default()), now: Instant::now() }
    }

    fn fail(&mut self, text: &str, times: usize) {
        for _ in 0..times {
            self.now += Duration::from_millis(1);
            self.clients.failed(client(text), cause(), None, self.now);
        }
    }

    #[track_caller]
    fn check(&self, expected: &[&str]) {
        let rows = self.clients.list(self.now);
        let rows: Vec<_> = rows.iter().map(|row| format!("{} {} {}", row.user_agent, row.verb, row.count)).collect();
        assert_eq!(rows, expected);
        assert_eq!(self.clients.stuck.get(), expected.len() as i64);
    }
}

#[test]
fn five_failures_in_a_row_make_a_client_stuck_and_a_success_ends_it() {
    let mut scene = Scene::new();
    scene.fail("ann ::1 a pods list", 4);
    for other in ["bob ::1 a pods list", "ann ::1 b pods list", "ann ::1 a nodes list", "ann ::1 a pods watch"] {
        scene.fail(other, 1);
        scene.clients.succeeded(&client(other));
    }
    assert!(scene.clients.began(&client("ann ::1 a pods list")));
    scene.check(&[]);
    scene.fail("ann ::2 a pods list", 3);
    scene.check(&["a list 7"]);
    assert_eq!(scene.clients.episodes.get(), 1);
    scene.clients.succeeded(&client("ann ::1 a pods list"));
    scene.check(&[]);
    assert!(!scene.clients.has_failures());
}

#[test]
fn ten_quiet_minutes_end_an_episode() {
    let mut scene = Scene::new();
    scene.fail("ann ::1 a pods list", 5);
    scene.fail("ann ::1 b pods list", 5);
    scene.now += QUIET - Duration::from_secs(1);
    scene.check(&["a list 5", "b list 5"]);
    scene.now += Duration::from_secs(1);
    scene.fail("ann ::1 b pods list", 4);
    scene.check(&[]);
}

#[test]
fn a_watch_that_fails_late_takes_its_episode_up_again() {
    let mut scene = Scene::new();
    scene.fail("ann ::1 a pods watch", 5);
    let ended = scene.clients.succeeded(&client("ann ::1 a pods watch"));
    scene.check(&[]);
    scene.clients.failed(client("ann ::1 a pods watch"), cause(), ended, scene.now);
    scene.check(&["a watch 6"]);
    assert_eq!(scene.clients.episodes.get(), 1);
}

#[test]
fn refused_credentials_count_by_address_and_agent() {
    let mut scene = Scene::new();
    scene.fail("- ::1 a pods watch", 3);
    scene.fail("- ::2 a pods list", 4);
    scene.fail("- ::1 a nodes list", 2);
    scene.clients.succeeded(&client("system:anonymous ::1 a pods list"));
    scene.clients.succeeded(&client("ann ::3 a pods list"));
    scene.check(&["a list 5"]);
    scene.clients.succeeded(&client("ann ::1 a pods list"));
    scene.check(&[]);
}

#[test]
fn a_flood_is_bounded_and_displaces_nobody_who_is_stuck() {
    let mut scene = Scene::new();
    scene.fail("ann ::1 a pods list", 6);
    scene.fail("- ::1 b pods list", 5);
    for n in 0..KNOWN_CAPACITY + 10 {
        scene.fail(&format!("user-{n} ::2 c pods list"), 1);
        scene.fail(&format!("- ::1:{n:x} c pods list"), 1);
        scene.fail(&format!("system:anonymous ::2 c-{n} pods list"), 1);
    }
    scene.check(&["a list 6", "b list 5"]);
    let table = scene.clients.table.lock();
    assert_eq!((table.known.len(), table.strangers.len()), (KNOWN_CAPACITY, STRANGER_CAPACITY));
}

#[test]
fn one_user_takes_only_a_part_of_the_table_and_only_so_much_text() {
    let mut scene = Scene::new();
    scene.fail("ann ::1 a pods list", 6);
    for n in 0..KNOWN_CAPACITY {
        scene.fail(&format!("bob ::1 {n}{} pods list", "x".repeat(300)), 5);
    }
    let rows = scene.clients.list(scene.now);
    assert_eq!((rows.len(), rows[0].user.as_str()), (1 + KNOWN_CAPACITY / 4, "ann"));
    assert_eq!((rows[1].user_agent.len(), rows[1].cause.len()), (MAX_NAME_BYTES + 3, MAX_CAUSE_BYTES + 3));
}
