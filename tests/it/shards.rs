//! `run --shard` and `merge`.

use std::fs;

use crate::support::{BUSY, Sandbox, gzip};

#[test]
fn merged_shards_are_the_bytes_of_one_run_in_any_order() {
    let sandbox = Sandbox::with(&format!("{BUSY}expect: [{{team: '*', metric: denial_rate, max: 10%}}]"));
    for (flags, count) in [("--events --decimal-comma --sweep teams.web.quota.requests.cpu=3", 4), ("--seeds 1", 3)] {
        sandbox.ends(0, &format!("run scenario.yaml {flags} --out whole"));
        for index in 0..count {
            sandbox.ends(0, &format!("run scenario.yaml {flags} --shard {index}/{count} --out s{index}"));
        }
        let shuffled: Vec<_> = (0..count).map(|index| format!("s{}", (count + 1 - index) % count)).collect();
        sandbox.ends(0, &format!("merge {} --out merged", shuffled.join(" ")));
        sandbox.assert_same_files("whole", "merged");
    }
}

#[test]
fn a_shard_that_does_not_belong_is_refused() {
    let sandbox = Sandbox::with(BUSY);
    sandbox.ends(0, "run scenario.yaml --shard 0/2 --out a");
    sandbox.refuses("merge a --out out", "shard 1/2 is missing");
    sandbox.refuses("merge a a --out out", "shard 0/2 is repeated");
    sandbox.refuses("merge a b --out out", "holds no shard");
    for (flags, cause) in [
        ("--shard 1/3", "another number of shards"),
        ("--shard 1/2 --seed 2", "other seeds"),
        ("--shard 1/2 --set nodes.general.cpu=5", "other overrides"),
        ("--shard 1/2 --events", "other flags"),
    ] {
        sandbox.ends(0, &format!("run scenario.yaml {flags} --out b"));
        sandbox.refuses("merge a b --out out", cause);
    }
    sandbox.write("scenario.yaml", BUSY.replace("20/h", "21/h"));
    sandbox.ends(0, "run scenario.yaml --shard 1/2 --out b");
    sandbox.refuses("merge a b --out out", "other inputs");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn only_a_shard_that_is_not_whole_is_run_again() {
    let sandbox = Sandbox::with(BUSY);
    let run = "run scenario.yaml --shard 0/1 --out a";
    assert!(!sandbox.ends(0, run).stdout.contains("already"));
    assert!(sandbox.ends(0, run).stdout.contains("already finished"));
    sandbox.refuses("merge a --out a", "would replace it");
    let whole = fs::read(sandbox.path("a/shard.bin")).unwrap();
    let changed = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (Vec::new(), "cut short"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (changed(whole.len() / 2), "damaged"),
        (changed("quotasim shard, format ".len()), "another version"),
    ] {
        sandbox.write("a/shard.bin", bytes);
        sandbox.refuses("merge a --out out", cause);
    }
    sandbox.ends(0, run);
    assert_eq!(fs::read(sandbox.path("a/shard.bin")).unwrap(), whole);
}

#[test]
fn a_shard_that_unpacks_without_end_is_refused() {
    let sandbox = Sandbox::with(BUSY);
    sandbox.ends(0, "run scenario.yaml --seeds 1 --shard 0/1 --out a");
    let whole = fs::read(sandbox.path("a/shard.bin")).unwrap();
    let line = whole.split_inclusive(|&byte| byte == b'\n').next().unwrap();
    let (zeros, claiming) = (gzip(&[0; 1 << 20]).repeat(4000), |length: u64| gzip(&length.to_le_bytes()));
    for (bytes, cause) in [
        ([line, &claiming(4000 << 20), &zeros].concat(), "over 2 GiB"),
        ([line, &claiming(2000 << 20), &zeros].concat(), "damaged"),
        ([whole.as_slice(), &zeros].concat(), "500 times its size"),
    ] {
        sandbox.write("a/shard.bin", bytes);
        sandbox.refuses("merge a --out out", cause);
    }
}
