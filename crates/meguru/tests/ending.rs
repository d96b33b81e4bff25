//! How a program ends when something outside it decides: signals, closed streams and limits of the process.

mod support;

use rustix::process::{Pid, Signal, kill_process};
use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStderr, Command, Stdio};
use support::{Folder, MEGURU, PATIENCE, Run, Running, app, run};
use wait_timeout::ChildExt;

/// Writing a file tells the test where the program is, and flushes nothing.
const SAY: &str = "function say(word) { Files.append('/dev/stderr', word + '\\n') }\n";

/// Runs `app.hako` after the shell words in `prefix`, which end in `exec` or a command that does the same.
fn command(folder: &Folder, prefix: &str) -> Command {
    folder.command("sh", &["-c", &format!("{prefix} \"$0\" app.hako"), MEGURU])
}

fn run_under(limit: &str, folder: &Folder) -> Run {
    run(&mut command(folder, &format!("ulimit {limit} && exec")), "")
}

/// A program that has said "ready".
struct Program {
    running: Running,
    errors: BufReader<ChildStderr>,
    folder: Folder,
}

impl Program {
    fn start(source: &str) -> Self {
        Self::start_with("--default-signal", source)
    }

    fn start_with(signals: &str, source: &str) -> Self {
        let folder = app(&format!("{SAY}{source}"));
        let mut command = command(&folder, &format!("exec env {signals}"));
        let mut running = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let errors = BufReader::new(running.0.stderr.take().unwrap());
        let mut program = Self { running, errors, folder };
        program.expect("ready");
        program
    }

    fn expect(&mut self, word: &str) {
        assert_eq!((&mut self.errors).lines().next().unwrap().unwrap(), word);
    }

    fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.running.0), signal).unwrap();
    }

    fn close_input(&mut self) {
        self.running.0.stdin = None;
    }

    fn close_output(&mut self) {
        self.running.0.stdout = None;
    }

    /// The code as a shell shows it, the output, and the rest of standard error.
    fn end(&mut self) -> (i32, String, String) {
        // Waiting would close the input, and the program might see that before it sees a signal.
        let _input = self.running.0.stdin.take();
        let status = self.running.0.wait_timeout(PATIENCE).unwrap().expect("the program hangs");
        let output = self.running.0.stdout.take().map(|output| io::read_to_string(output).unwrap());
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap());
        (code, output.unwrap_or_default(), io::read_to_string(&mut self.errors).unwrap())
    }
}

#[test]
fn a_signal_cancels_the_tasks_of_every_world() {
    let source = "function rest(name) { fini { print(name) }  try { sleep(600000) } catch (e) { print('caught') } }
        fini { print('main') }
        local starter = world()
        local other = world(fn(inbox) { nowait t = rest('world')  send starter <- 1  await t })
        starter.receive()
        nowait outer = rest('task')
        task_scope { nowait inner = rest('scoped')  say('ready')  await other }";
    for (signal, expected) in [(Signal::HUP, 129), (Signal::INT, 130), (Signal::TERM, 143)] {
        let mut program = Program::start(source);
        program.send(signal);
        let (code, output, errors) = program.end();
        let mut lines: Vec<_> = output.lines().collect();
        lines.sort_unstable();
        assert_eq!((code, lines, &*errors), (expected, vec!["main", "scoped", "task", "world"], ""));
    }
}

#[test]
fn a_signal_ends_every_kind_of_wait() {
    let waits = [
        "env.console.readLine()",
        "env.console.readAll()",
        "for line in env.console.lines() { }",
        "nowait line = env.console.readLine()  await line",
        "Tcp.listen('127.0.0.1', 0).accept()",
        "Process.call(['sleep', '600'])",
        "for line in Process.start(['yes']).stdout.lines() { }",
        "loop { sleep(0) }",
    ];
    for wait in waits {
        let source = format!("fini {{ print('handled') }}  say('ready')  try {{ {wait} }} catch (e) {{ print(e) }}");
        let mut program = Program::start(&source);
        program.send(Signal::TERM);
        assert_eq!(program.end(), (143, "handled\n".into(), String::new()), "{wait}");
    }
}

#[test]
fn a_program_that_only_computes_keeps_its_output_and_loses_its_children() {
    for handler in ["", "fini { print('never') }"] {
        // The child shares the program's streams, so they end only once it has.
        let source = format!(
            "{handler}  nowait child = Process.call(['sleep', '600'])  print('kept')  say('ready')  loop {{ }}"
        );
        let mut program = Program::start(&source);
        program.send(Signal::INT);
        assert_eq!(program.end(), (130, "kept\n".into(), String::new()));
    }
}

#[test]
fn a_second_signal_does_not_change_the_code() {
    let mut program = Program::start("fini { say('stuck')  loop { } }  say('ready')  sleep(600000)");
    program.send(Signal::TERM);
    program.expect("stuck");
    program.send(Signal::INT);
    assert_eq!(program.end().0, 143);
}

#[test]
fn a_reader_that_never_reads_does_not_hold_up_a_signal() {
    let mut program = Program::start("say('ready')  loop { print('row') }");
    program.send(Signal::TERM);
    assert_eq!(program.end().0, 143);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let mut program =
        Program::start_with("--ignore-signal=INT,HUP", "say('ready')  env.console.readAll()  print('done')");
    program.send(Signal::INT);
    program.send(Signal::HUP);
    program.close_input();
    assert_eq!(program.end(), (0, "done\n".into(), String::new()));
}

#[test]
fn blocked_signals_hang_nothing() {
    let mut program =
        Program::start_with("--block-signal", "Process.call(['sleep', '0.1'])  say('ready')  sleep(600000)");
    program.send(Signal::TERM);
    assert_eq!(program.end().0, 143);
}

#[test]
fn closed_output_ends_a_program_only_at_a_later_print() {
    let endings = [
        ("", 0, ""),
        ("exit(3)", 3, ""),
        ("throw 'unbalanced'", 1, "error: unbalanced"),
        ("fini { print('bye')  say('handled') }  throw 'unbalanced'", 1, "handled"),
        ("print('later')  say('never')", 141, ""),
        ("loop { print('later') }", 141, ""),
        ("fini { say('handled') }  loop { print('later')  sleep(1) }", 141, "handled"),
    ];
    for (ending, expected_code, expected_error) in endings {
        let mut program =
            Program::start(&format!("say('ready')  env.console.readAll()  print('lost')  sleep(50)  {ending}"));
        program.close_output();
        program.close_input();
        let (code, _, errors) = program.end();
        assert_eq!((code, errors.lines().next().unwrap_or("")), (expected_code, expected_error), "{ending}");
    }
}

#[test]
fn handlers_clean_up_after_a_flood_into_a_closed_pipe() {
    let mut program = Program::start(
        "Files.write('lock', '')  fini { Files.remove('lock') }  say('ready')  for i in 0..100000 { print(i) }",
    );
    program.close_output();
    assert_eq!(program.end().0, 141);
    assert!(!program.folder.path("lock").exists());
}

#[test]
fn streams_left_non_blocking_lose_nothing() {
    let folder = app("print('?')  local row = env.console.readLine()
        for i in 0..100000 { print(row) }
        error(row.repeat(100000))");
    let ((input, mut feed), (mut drain, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    rustix::io::ioctl_fionbio(&input, true).and(rustix::io::ioctl_fionbio(&output, true)).unwrap();
    let mut program =
        Running::start(command(&folder, "exec").stdin(input).stdout(output.try_clone().unwrap()).stderr(output));
    drain.read_exact(&mut [0; 2]).unwrap();
    feed.write_all(b"row\n").unwrap();
    // Reading by single bytes keeps the pipe full.
    let size = std::iter::from_fn(|| drain.read_exact(&mut [0]).ok()).count();
    assert_eq!((program.exit_code(), size), (Some(0), 400_000 + "Error: \n".len() + 300_000));
}

#[test]
fn children_get_the_descriptor_limit_that_was_given() {
    let folder = app("Process.call(['sh', '-c', 'ulimit -Sn'])
        local listeners = range(0, 400).map(fn(i) { Tcp.listen('127.0.0.1', 0) }).collect()
        Process.call(['sh', '-c', 'ulimit -Sn'])");
    assert_eq!(run_under("-Sn 256", &folder).output(), "256\n256\n");
}

#[test]
fn a_write_past_the_size_limit_throws_but_still_ends_a_child() {
    let folder = app("try { Files.append('big', 'x'.repeat(100000)) } catch (IoError e) { print('refused') }
        print(Process.run(['truncate', '-s', '100000', 'other']).code)");
    assert_eq!(run_under("-c 0 && ulimit -f 8", &folder).output(), "refused\n153\n");
}

#[test]
fn a_small_program_runs_under_any_cap_on_memory() {
    let folder = Folder::with(&[("app.hako", "using a\nusing b\nprint(1)"), ("a.hako", ""), ("b.hako", "")]);
    for megabytes in (300..1700).step_by(50).chain([2048, 4096, 8192, 9000]) {
        for kind in ["-v", "-d"] {
            let limit = format!("{kind} {}", megabytes * 1000);
            let run = run_under(&limit, &folder);
            assert_eq!((run.code, &*run.stdout), (Some(0), "1\n"), "{limit}: {}", run.stderr);
        }
    }
}

#[test]
fn running_out_of_memory_keeps_the_output() {
    let gluttons = [
        "print(Json.stringify(new ArrayBox(1000, 'x'.repeat(1000000))).length())",
        "local all = []  loop { all.push([1, 2]) }",
        "await world(fn(inbox) { local text = 'x'.repeat(100)  loop { text = text + text } })",
    ];
    for glutton in gluttons {
        let run = run_under("-v 300000", &app(&format!("print('before')  {glutton}")));
        run.assert_ends(1, &["error: out of memory"]);
        assert_eq!(run.stdout, "before\n");
    }
}

#[test]
fn one_request_for_too_much_memory_can_be_caught() {
    let folder = app("try { 'x'.repeat(1000000000) } catch (ValueError e) { print('string') }
        try { new ArrayBox(1000000000, 0) } catch (ValueError e) { print('array') }");
    assert_eq!(run_under("-v 300000", &folder).output(), "string\narray\n");
}
