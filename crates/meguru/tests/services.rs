//! Services as processes: their signals, their input, their certificates and what outlives them.

mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdout, Stdio};
use support::{Folder, MEGURU, PATIENCE, Running, app, repository};

struct Service {
    process: Running,
    output: BufReader<ChildStdout>,
}

impl Service {
    fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let mut process =
            Running::start(folder.command(MEGURU, arguments).stdin(Stdio::piped()).stdout(Stdio::piped()));
        Self { output: BufReader::new(process.0.stdout.take().unwrap()), process }
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn port(&mut self) -> u16 {
        self.line().rsplit(' ').next().unwrap().parse().unwrap()
    }

    fn write(&mut self, text: &str) {
        self.process.0.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.process.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }

    fn ending_signal(&mut self) -> Option<i32> {
        self.process.exit_code();
        self.process.0.wait().unwrap().signal()
    }
}

fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn send(port: u16, request: &str, body: &str) -> TcpStream {
    let mut stream = connect(port);
    write!(stream, "{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    stream
}

/// The status and the body.
fn answer(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    format!("{} {}", text.split(' ').nth(1).unwrap(), text.split_once("\r\n\r\n").unwrap().1)
}

#[test]
fn the_notes_example_keeps_what_it_has_committed_when_it_is_killed() {
    let (folder, source) = (Folder::empty(), repository().join("examples/notes_api.hako"));
    let arguments = ["run", "--verify", source.to_str().unwrap(), "notes.db", "0"];
    let mut first = Service::start(&folder, &arguments);
    let port = first.port();
    assert_eq!(answer(send(port, "POST /notes", r#"{"text": "tea"}"#)), r#"201 {"id":1,"text":"tea"}"#);
    assert_eq!(answer(send(port, "POST /notes", r#"{"text": "milk"}"#)), r#"201 {"id":2,"text":"milk"}"#);
    assert_eq!(answer(send(port, "PUT /notes/1", r#"{"text": "thé"}"#)), r#"200 {"id":1,"text":"thé"}"#);
    assert!(answer(send(port, "POST /notes", "{")).starts_with("400 "));
    assert!(answer(send(port, "POST /notes", "[]")).starts_with("422 "));
    first.process.0.kill().unwrap();
    assert_eq!(first.ending_signal(), Some(9));

    let mut second = Service::start(&folder, &arguments);
    let port = second.port();
    assert_eq!(answer(send(port, "GET /notes?q=%C3%A9", "")), r#"200 [{"id":1,"text":"thé"}]"#);
    assert_eq!(answer(send(port, "DELETE /notes/2", "")), r#"200 {"id":2,"text":"milk"}"#);
    assert_eq!(answer(send(port, "GET /notes/2", "")), r#"404 {"error":"no such note"}"#);
}

#[test]
fn a_signal_lets_a_request_in_flight_finish() {
    let folder = app(r#"
        local listener = Tcp.listen("127.0.0.1", 0)
        print(listener.port())
        Http.serve(listener, fn(request) { print("asked"); env.console.readLine() }, { shutdownTimeout: 3600000 })
    "#);
    let mut service = Service::start(&folder, &["run", "app.hako"]);
    let port = service.port();
    let (mut idle, in_flight) = (connect(port), send(port, "GET /", ""));
    assert_eq!(service.line(), "asked");
    service.signal("TERM");
    assert_eq!(idle.read(&mut [0]).unwrap(), 0);
    service.write("late\n");
    assert_eq!(answer(in_flight), "200 late");
    assert_eq!(service.ending_signal(), Some(15));
}

#[test]
fn a_program_handles_signals_until_it_closes_their_channel() {
    let folder = app(r#"
        local signals = new SignalsBox(["SIGTERM", "SIGUSR1"])
        print("ready")
        print(select([new ChannelBox(0), signals]))
        for name in signals { signals.close(); print(name) }
        sleep(3600000)
    "#);
    let mut service = Service::start(&folder, &["run", "app.hako"]);
    assert_eq!(service.line(), "ready");
    service.signal("TERM");
    assert_eq!(service.line(), "Some((1, SIGTERM))");
    service.signal("USR1");
    assert_eq!(service.line(), "SIGUSR1");
    service.signal("TERM");
    assert_eq!(service.ending_signal(), Some(15));
}

#[test]
fn input_can_be_given_a_time_limit_and_none_is_lost() {
    let folder = app(r#"
        print(env.console.readLine())
        try { timeout(1, fn() { env.console.readLine() }) } catch (Timeout e) { print("no line") }
        print(timeout(3600000, fn() { env.console.readLine() }))
        nowait rest = Files.read("/dev/stdin")
        print("reading")
        print(await rest)
    "#);
    let mut service = Service::start(&folder, &["run", "app.hako"]);
    service.write("one\nhal");
    assert_eq!([service.line(), service.line()], ["one", "no line"]);
    service.write("ves\n");
    assert_eq!([service.line(), service.line()], ["halves", "reading"]);
    service.write("rest");
    drop(service.process.0.stdin.take());
    assert_eq!(service.line(), "rest");
}

#[test]
fn https_verifies_the_certificate_and_its_name() {
    let folder = app(r#"
        local listener = Tls.secure(Tcp.listen("127.0.0.1", 0), "certificate.pem", "key.pem")
        local port = listener.port()
        nowait server = Http.serve(listener, fn(request) { request.bytes })
        local post = fn(host, authority) {
            local options = { method: "POST", url: f"https://{host}:{port}", body: "".padEnd(5000000) }
            try { print(Http.request({ options | authority: authority }).body.length()) } catch (IoError e) { print(e) }
        }
        post("localhost", "certificate.pem")
        post("localhost", null)
        post("127.0.0.1", "certificate.pem")
        listener.close()
    "#);
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    folder.write("certificate.pem", made.cert.pem());
    folder.write("key.pem", made.signing_key.serialize_pem());
    let output = folder.meguru(&["run", "--verify", "app.hako"]).output();
    let lines: Vec<_> = output.lines().collect();
    assert_eq!(lines[0], "5000000");
    assert!(lines[1].contains("UnknownIssuer") && lines[2].contains("not valid for name"), "{output}");
}
