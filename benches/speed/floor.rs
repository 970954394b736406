//! The floor: the least work that one of the benchmark's replays needs.
//!
//! It is a yardstick of speed, and no reference. Its scores are unrounded `f32`s, it reads only the generator's own
//! format, and it measures next to nothing. Waiting Pods hold quota. At one instant, ends come first.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::{array, fs::File, mem, path::Path};

use fearless_simd::{Level, dispatch};

/// Millicores, MiB and pods.
type Resources = [i64; 3];

/// A completion is one `u64`: its time in milliseconds, then this many bits of pod index.
const POD_BITS: u32 = 28;
const POD_MASK: u64 = (1 << POD_BITS) - 1;

#[derive(Clone, Copy)]
struct Pod {
    time: u64,
    duration: u32,
    request: [i32; 2],
    team: u16,
    node: u16,
}

fn adjust(free: &mut Resources, [cpu, memory]: [i32; 2], sign: i64) {
    let change = [cpu.into(), memory.into(), 1];
    *free = array::from_fn(|i| free[i] + sign * change[i]);
}

/// Nodes as columns, for a vectorised scan.
struct Nodes {
    /// Exact below 2^24. Cpu is negative on a node that has no pod slot left.
    free: [Vec<f32>; 2],
    per_capacity: [Vec<f32>; 2],
    sample: usize,
    next: usize,
}

impl Nodes {
    fn new(nodes: &[Resources]) -> Self {
        let n = nodes.len();
        let free = [0, 1].map(|r| nodes.iter().map(|node| node[r] as f32).collect::<Vec<_>>());
        let per_capacity = [0, 1].map(|r| free[r].iter().map(|x| x.recip()).collect());
        let sample = (n * 50usize.saturating_sub(n / 125).max(5) / 100).max(100);
        Self { free, per_capacity, sample, next: 0 }
    }

    fn set(&mut self, node: usize, [cpu, memory, pods]: Resources) {
        self.free[0][node] = if pods > 0 { cpu as f32 } else { -1.0 };
        self.free[1][node] = memory as f32;
    }

    /// The best of the next `sample` feasible nodes. With shares `a` and `b` left free,
    /// LeastAllocated + BalancedAllocation (Kubernetes 1.34) is 50(a + b) + 100 - 50|a - b|,
    /// or 100 + 100 min(a, b). The node index replaces the score's low bits and breaks ties.
    #[inline(always)]
    fn pick(&mut self, request: [i32; 2]) -> Option<usize> {
        let (n, [cpu, memory]) = (self.free[0].len(), request.map(|x| x as f32));
        let index_mask = n.next_power_of_two() as i32 - 1;
        let (mut wanted, mut unseen, mut best) = (self.sample, n, -1);
        while wanted > 0 && unseen > 0 {
            let (start, len) = (self.next, wanted.min(unseen).min(n - self.next));
            let free = [0, 1].map(|r| &self.free[r][start..][..len]);
            let scale = [0, 1].map(|r| &self.per_capacity[r][start..][..len]);
            let mut infeasible = 0;
            for i in 0..len {
                let a = ((free[0][i] - cpu) * scale[0][i]).to_bits() as i32;
                let b = ((free[1][i] - memory) * scale[1][i]).to_bits() as i32;
                let key = a.min(b) & !index_mask | (start as i32 + i as i32);
                infeasible += u32::from(key < 0);
                best = best.max(key);
            }
            wanted -= len - infeasible as usize;
            unseen -= len;
            self.next = if start + len == n { 0 } else { start + len };
        }
        (best >= 0).then_some((best & index_mask) as usize)
    }
}

/// Completions in a calendar queue, which beats a heap: a bucket is sorted once, when it is due.
#[derive(Default)]
struct Calendar {
    buckets: Vec<Vec<u64>>,
    due: Vec<u64>, // descending
    next: usize,
    shift: u32,
}

impl Calendar {
    fn push(&mut self, time: u64, pod: usize) {
        let key = time << POD_BITS | pod as u64;
        let bucket = (key >> self.shift) as usize;
        if bucket < self.next {
            return self.due.insert(self.due.partition_point(|&k| k > key), key);
        }
        if bucket >= self.buckets.len() {
            self.buckets.resize_with(bucket + 1, Vec::new);
        }
        if self.buckets[bucket].is_empty() {
            self.buckets[bucket].reserve(32);
        }
        self.buckets[bucket].push(key);
    }

    #[inline(always)]
    fn pop_until(&mut self, limit: u64) -> Option<(u64, usize)> {
        while self.due.is_empty() && self.next <= (limit >> self.shift) as usize {
            self.due = mem::take(self.buckets.get_mut(self.next)?);
            self.due.sort_unstable_by(|a, b| b.cmp(a));
            self.next += 1;
        }
        let key = self.due.pop_if(|key| *key <= limit)?;
        Some((key >> POD_BITS, (key & POD_MASK) as usize))
    }
}

/// Pending pods in arrival order, under a 16-way tree of each group's least cpu and least memory.
struct Pending {
    levels: Vec<Vec<[[i32; 16]; 2]>>, // leaves first
    pods: Vec<u32>,
}

impl Pending {
    #[inline(always)]
    fn set(&mut self, mut slot: usize, mut least: [i32; 2]) {
        for level in &mut self.levels {
            if level.len() == slot / 16 {
                level.push([[i32::MAX; 16]; 2]);
            }
            let [cpu, memory] = &mut level[slot / 16];
            if [cpu[slot % 16], memory[slot % 16]] == least {
                break;
            }
            [cpu[slot % 16], memory[slot % 16]] = least;
            least = [cpu, memory].map(|lanes| lanes.iter().fold(i32::MAX, |a, &b| a.min(b)));
            slot /= 16;
        }
    }

    /// Removes the oldest pod that fits in `cpu` and `memory`.
    #[inline(always)]
    fn take(&mut self, cpu: i32, memory: i32) -> Option<usize> {
        let (mut level, mut group, mut untried) = (self.levels.len() - 1, 0, u32::MAX);
        loop {
            let [c, m] = &self.levels.get(level)?[group];
            let fit = (0..16).fold(0, |f, i| f | u32::from((c[i] <= cpu) & (m[i] <= memory)) << i);
            let child = group * 16 + (fit & untried).trailing_zeros() as usize;
            if fit & untried == 0 {
                (level, group, untried) = (level + 1, group / 16, u32::MAX << (group % 16 + 1));
            } else if level > 0 {
                (level, group, untried) = (level - 1, child, u32::MAX);
            } else {
                self.set(child, [i32::MAX; 2]);
                return Some(self.pods[child] as usize);
            }
        }
    }
}

#[derive(Default)]
struct Totals {
    denied: u64,
    scheduled: u64,
    wait_ms: u64,
    peak_pending: u64,
}

#[inline(always)]
fn simulate(free: &mut [Resources], quotas: &mut [Resources], pods: &mut [Pod]) -> Totals {
    let count = pods.len().max(1);
    let span = pods.iter().fold(0, |span, p| span.max(p.time).max(u64::from(p.duration) / 16));
    let shift = POD_BITS + (span * 32 / count as u64).max(1).ilog2();
    let mut running = Calendar { shift, ..Calendar::default() };
    let levels = vec![Vec::new(); count.ilog(16) as usize + 1];
    let mut pending = Pending { levels, pods: Vec::new() };
    let (mut nodes, mut totals, mut waiting) = (Nodes::new(free), Totals::default(), 0);
    for arrival in 0..=pods.len() {
        let limit = pods.get(arrival).map_or(u64::MAX, |pod| pod.time << POD_BITS | POD_MASK);
        while let Some((now, done)) = running.pop_until(limit) {
            let Pod { request, team, node, .. } = pods[done];
            let room = &mut free[usize::from(node)];
            adjust(room, request, 1);
            adjust(&mut quotas[usize::from(team)], request, 1);
            // Pending pods fit nowhere else, so only this node can take one.
            while waiting > 0 && room[2] > 0 {
                let Some(id) = pending.take(room[0] as i32, room[1] as i32) else { break };
                pods[id].node = node;
                adjust(room, pods[id].request, -1);
                running.push(now + u64::from(pods[id].duration), id);
                totals.wait_ms += now - pods[id].time;
                totals.scheduled += 1;
                waiting -= 1;
            }
            nodes.set(node.into(), *room);
        }
        let Some(pod) = pods.get_mut(arrival) else { break };
        let quota = &mut quotas[usize::from(pod.team)];
        if quota[0] < pod.request[0].into() || quota[1] < pod.request[1].into() || quota[2] < 1 {
            totals.denied += 1;
            continue;
        }
        adjust(quota, pod.request, -1);
        if let Some(node) = nodes.pick(pod.request) {
            pod.node = node as u16;
            adjust(&mut free[node], pod.request, -1);
            nodes.set(node, free[node]);
            running.push(pod.time + u64::from(pod.duration), arrival);
            totals.scheduled += 1;
        } else {
            pending.set(pending.pods.len(), pod.request);
            pending.pods.push(arrival as u32);
            waiting += 1;
            totals.peak_pending = totals.peak_pending.max(waiting);
        }
    }
    totals
}

/// A cursor over CSV text.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn text(&mut self) -> &'a [u8] {
        let end = self.0.iter().position(|&b| b == b',').expect("a column follows");
        let text = &self.0[..end];
        self.0 = &self.0[end + 1..];
        text
    }

    /// Reads digits, then `suffix`.
    #[inline(always)]
    fn number(&mut self, suffix: &str) -> i64 {
        let mut value = 0;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            (value, self.0) = (value * 10 + i64::from(digit - b'0'), rest);
        }
        self.0 = self.0.strip_prefix(suffix.as_bytes()).expect("the generator's format");
        value
    }

    fn resources(&mut self) -> (&'a [u8], Resources) {
        (self.text(), [self.number("m,"), self.number("Mi,"), self.number("\n")])
    }
}

/// Calls `row` for each line after the header, reading through a cache-sized buffer.
fn read_rows(path: &Path, mut row: impl FnMut(&mut Fields)) -> io::Result<()> {
    let (mut file, mut chunk) = (BufReader::new(File::open(path)?), Vec::new());
    file.skip_until(b'\n')?;
    while file.by_ref().take(1 << 17).read_to_end(&mut chunk)? > 0 {
        file.read_until(b'\n', &mut chunk)?;
        let mut fields = Fields(&chunk);
        while !fields.0.is_empty() {
            row(&mut fields);
        }
        chunk.clear();
    }
    Ok(())
}

#[derive(Default)]
struct NameHasher(u64);

impl Hasher for NameHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &b| hash.rotate_left(7) ^ u64::from(b));
    }

    fn finish(&self) -> u64 {
        self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
    }
}

/// Replays the files in `dir`, and prints how many Pods were denied, placed and waiting at most, and their waits.
pub fn run(dir: &Path) -> io::Result<()> {
    let (mut nodes, mut quotas, mut pods) = (Vec::new(), Vec::new(), Vec::new());
    let mut teams = HashMap::<Vec<u8>, u16, BuildHasherDefault<NameHasher>>::default();
    read_rows(&dir.join("nodes.csv"), |row| nodes.push(row.resources().1))?;
    read_rows(&dir.join("quotas.csv"), |row| {
        let (name, quota) = row.resources();
        teams.insert(name.to_vec(), quotas.len() as u16);
        quotas.push(quota);
    })?;
    read_rows(&dir.join("trace.csv"), |row| {
        let time = (row.number(".") * 1000 + row.number(",")) as u64;
        let (team, _name) = (teams[row.text()], row.text());
        let request = [row.number("m,") as i32, row.number("Mi,") as i32];
        let duration = (row.number(".") * 1000 + row.number("\n")) as u32;
        pods.push(Pod { time, duration, request, team, node: 0 });
    })?;
    assert!(nodes.len().max(quotas.len()) <= 1 << 16 && pods.len() < 1 << POD_BITS, "too large");
    let Totals { denied, scheduled, wait_ms, peak_pending } =
        dispatch!(Level::new(), _simd => simulate(&mut nodes, &mut quotas, &mut pods));
    println!("{denied} {scheduled} {peak_pending} {wait_ms}");
    Ok(())
}
