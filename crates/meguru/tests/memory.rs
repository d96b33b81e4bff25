//! Bounds on the memory that whole programs take.

mod support;

use support::{Folder, app, repository, run};

/// The peak of resident memory, in bytes, of a built program with this body of `main`.
fn peak_memory(body: &str) -> u64 {
    let report = r"print(new RegexBox('VmHWM:\s*(\d+)').groups(Files.read('/proc/self/status'))[1])";
    let folder = app(&format!("function main() {{\n{body}\n{report}\nexit(0)\n}}"));
    folder.meguru(&["build", "app.hako", "-o", "app"]).output();
    run(&mut folder.command(folder.path("app"), &[]), "").output().trim().parse::<u64>().unwrap() << 10
}

#[test]
fn ten_million_dropped_cycles_stay_under_50_mib() {
    let peak = peak_memory(
        "box Node { other }
        for i in 0..10000000 {
          local a = new Node(), b = new Node()
          a.other = b
          b.other = a
        }",
    );
    assert!(peak < 50 << 20, "{peak}");
}

#[test]
fn a_waiting_task_takes_under_300_bytes() {
    let peak = peak_memory(
        "local channel = new ChannelBox(0)
        for i in 0..1000000 { nowait waiting = channel.receive() }",
    );
    assert!(peak < 300 * 1_000_000, "{peak}");
}

#[test]
fn lines_are_read_in_constant_memory() {
    let peak = peak_memory(
        "for i in 0..1000 { Files.append('big', ('x'.repeat(99) + '\n').repeat(1000)) }
        assert_eq(Files.lines('big').count(), 1000000)",
    );
    assert!(peak < 30 << 20, "{peak}");
}

#[test]
fn a_persistent_tree_allocates_under_four_nodes_per_new_key() {
    // One round draws 30,000 keys out of 65,536, of which about this many differ.
    const NEW_KEYS: u64 = 24_000;
    let program = repository().join("bench/control/rbtree/main.hako");
    let run = Folder::empty().meguru(&["run", "--stats", program.to_str().unwrap(), "1"]);
    run.assert_ends(0, &["live=0"]);
    assert!(run.statistic("allocations").unwrap() < 4 * NEW_KEYS, "{}", run.stderr);
}

#[test]
fn cycles_with_handlers_to_run_do_not_pile_up() {
    let peak = peak_memory(
        "box Node {
          payload, walker
          walk() { try { yield 1 } cleanup { me.walker = null } }
        }
        for i in 0..30000 {
          local node = new Node()
          node.payload = new ArrayBox(2500, i)
          node.walker = node.walk()
          node.walker.next()
        }",
    );
    assert!(peak < 100 << 20, "{peak}");
}

#[test]
fn memory_of_one_size_serves_another() {
    let peak = peak_memory(
        "for width in 1..12 {
          local strings = [], padding = 'x'.repeat(60 * width)
          for i in 0..500000 / width { strings.push(padding + i) }
        }",
    );
    assert!(peak < 150 << 20, "{peak}");
}

#[test]
fn a_few_survivors_among_cycles_do_not_let_the_heap_grow() {
    let peak = peak_memory(
        "box Node { other }
        local kept = [], recent = new ArrayBox(50000, null)
        for i in 0..12000000 {
          local node = new Node()
          node.other = node
          recent[i % 50000] = node
          if i % 500 == 0 { kept.push(node) }
        }
        assert_eq(kept.length(), 24000)",
    );
    assert!(peak < 60 << 20, "{peak}");
}
