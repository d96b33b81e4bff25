use super::*;
use crate::array::Array;
use crate::builtins::Text;
use crate::control::process::*;
use crate::control::stream::*;
use crate::control::tcp::*;
use crate::value::Outcome;

/// Repeats the current state after waiting for `stream`.
fn retry(world: &mut World, locals: &Locals, stream: Value, for_writing: bool) -> Step {
    Goto(locals.state, stream_wait(world, native(stream), for_writing).into_value())
}

fn with_text<T>(world: &mut World, text: &str, action: impl FnOnce(&mut World, Str) -> Outcome<T>) -> T {
    let text = Str::new(world, text);
    let result = action(world, text).unwrap();
    world.release(text);
    result
}

/// Shows the lines of the stream in `b`, and moves to the next state at its end.
fn show_lines(world: &mut World, locals: &Locals) -> Step {
    loop {
        match stream_read_line(world, native(locals.b)).unwrap() {
            Value::NULL => return next(()),
            line if line == Value::bool(false) => return retry(world, locals, locals.b, false),
            line => show(world, line),
        }
    }
}

/// Connects to port `n`, and writes one text in each state.
fn client(world: &mut World, locals: &mut Locals, _: Value) -> Step {
    if locals.a.is_null() {
        locals.a = with_text(world, &format!("127.0.0.1:{}", locals.n), tcp_connect).into();
    }
    if !tcp_is_connected(world, native(locals.a)).unwrap() {
        return retry(world, locals, locals.a, true);
    }
    let Some(piece) = ["one\r\ntw", "o\n\nthree"].get(locals.state as usize) else { return Return(Value::NULL) };
    with_text(world, piece, |world, text| stream_queue(world, native(locals.a), Text(text)));
    assert!(stream_flush(world, native(locals.a)).unwrap());
    Next(sleep(world, 1.0))
}

#[test]
fn lines_cross_a_connection_in_any_pieces() {
    check(&["one", "two", "", "three"], 0, |world, locals, _| match locals.state {
        0 => {
            locals.a = with_text(world, "127.0.0.1", |world, host| tcp_listen(world, host, 0)).into();
            let port = tcp_port(world, native(locals.a)).unwrap();
            detach(world, PLAIN, client, port, Value::NULL);
            next(())
        }
        1 => {
            locals.b = tcp_accept(world, native(locals.a)).into_value();
            if locals.b.is_null() { retry(world, locals, locals.a, false) } else { next(()) }
        }
        2 => show_lines(world, locals),
        _ => Return(Value::int(0)),
    });
}

fn start(world: &mut World, words: &[&str]) -> Value {
    let mut command = Array::create(world);
    for word in words {
        let word = Str::new(world, word);
        command.push(world, word.into());
    }
    let process = process_start(world, command, Str::from_char('.'), true).into_value();
    world.release(command);
    process
}

#[test]
fn a_process_gets_its_arguments_untouched() {
    check(&["$HOME; *", "0", "IoError"], 0, |world, locals, _| match locals.state {
        0 => {
            locals.a = start(world, &["echo", "$HOME; *"]);
            locals.b = process_pipe(world, native(locals.a), 1).into_value();
            next(())
        }
        1 => show_lines(world, locals),
        _ => {
            let Some(code) = process_exit_code(world, native(locals.a)).unwrap() else {
                return retry(world, locals, locals.a, false);
            };
            log(world, code);
            // A program that is merely missing would seem to start under valgrind.
            let impossible = start(world, &["no\0program"]);
            end(world, impossible)
        }
    });
}

#[test]
fn a_wait_for_a_process_can_be_cancelled_and_ends_when_it_is_killed() {
    fn wait(world: &mut World, locals: &mut Locals, _: Value) -> Step {
        match process_exit_code(world, native(locals.a)).unwrap() {
            Some(code) => end(world, code.into()),
            None => retry(world, locals, locals.a, false),
        }
    }
    check(&["137"], 0, |world, locals, _| {
        locals.a = start(world, &["sleep", "600"]);
        locals.b = spawn(world, PLAIN, wait, 0, locals.a.retain());
        detach(world, PLAIN, wait, 0, locals.a.retain());
        task::future_cancel(world, native(locals.b)).unwrap();
        process_kill(world, native(locals.a)).unwrap();
        Return(Value::int(0))
    });
}
