//! The examples that take arguments or input, built and run as a user would.

mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;
use support::{Folder, PATIENCE, Run, Running, repository, run};

struct Example(Folder);

impl Example {
    fn build(name: &str, files: &[(&str, &str)]) -> Self {
        let (folder, source) = (Folder::with(files), repository().join(format!("examples/{name}.hako")));
        folder.meguru(&["build", "--verify", source.to_str().unwrap(), "-o", "example"]).output();
        Self(folder)
    }

    fn run(&self, arguments: &[&str], input: &str) -> Run {
        run(&mut self.0.command(self.0.path("example"), arguments), input)
    }
}

#[test]
fn the_log_analyser_summarizes_a_file_or_its_input() {
    let log = r#"192.0.2.1 - - [02/Jan/2027:10:00:00 +0000] "GET /docs/intro HTTP/1.1" 200 512
192.0.2.2 - - [02/Jan/2027:10:00:01 +0000] "GET /é?q=1 HTTP/1.1" 404 -
not a request
192.0.2.1 - - [02/Jan/2027:10:00:02 +0000] "POST /docs HTTP/1.1" 200 8 "-" "curl"
"#;
    let expected = "requests 3\nmalformed 1\nbytes 520\nstatus 200 2\nstatus 404 1\nsection /docs 2\nsection /é 1\n";
    let analyser = Example::build("log_analyser", &[("access.log", log)]);
    assert_eq!(analyser.run(&["access.log"], "").output(), expected);
    assert_eq!(analyser.run(&[], log).output(), expected);
    analyser.run(&["missing.log"], "").assert_ends(1, &["log_analyser: ", "missing.log"]);
    analyser.run(&["a", "b"], "").assert_ends(2, &["usage"]);
}

#[test]
fn the_json_tool_prints_the_part_at_a_path() {
    let document = r#"{"users": [{"name": "Émile", "age": 3}], "ok": true}"#;
    let tool = Example::build("json_tool", &[("a.json", document)]);
    assert_eq!(tool.run(&["compact", "users.0.name", "a.json"], "").output(), "\"Émile\"\n");
    assert_eq!(tool.run(&["pretty", "users.0"], document).output(), "{\n  \"name\": \"Émile\",\n  \"age\": 3\n}\n");
    assert_eq!(tool.run(&["keys", "."], document).output(), "ok\nusers\n");
    tool.run(&["compact", "users.1"], document).assert_ends(1, &["nothing at `1`"]);
    tool.run(&["compact", "."], "[1,\n ]").assert_ends(1, &["line 2, column 2"]);
    tool.run(&[], "").assert_ends(2, &["usage"]);
}

#[test]
fn the_word_count_adds_up_the_counts_of_its_worlds() {
    let text = "The cat, the CAFÉ.\n".repeat(5_500);
    let counter = Example::build("word_count", &[("a.txt", &text), ("b.txt", "cat")]);
    let expected = "22001 words, 3 distinct\n11000 the\n5501 cat\n5500 café\n";
    assert_eq!(counter.run(&["a.txt", "b.txt"], "").output(), expected);
    assert_eq!(counter.run(&[], "").output(), "0 words, 0 distinct\n");
    counter.run(&["a.txt", "missing.txt"], "").assert_ends(1, &["missing.txt"]);
}

struct Guest(BufReader<TcpStream>);

impl Guest {
    fn join(address: &str) -> Self {
        let connection = TcpStream::connect(address).unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(connection))
    }

    fn say(&mut self, line: &str) {
        writeln!(self.0.get_mut(), "{line}").unwrap();
    }

    fn hear(&mut self) -> Option<String> {
        (&mut self.0).lines().next().map(Result::unwrap)
    }
}

#[test]
fn the_chat_server_holds_5_000_connections() {
    const GUESTS: usize = 5_000;
    rlimit::increase_nofile_limit(2 * GUESTS as u64).unwrap();
    let chat = Example::build("chat_server", &[]);
    let mut server = Running::start(chat.0.command(chat.0.path("example"), &[]).stdout(Stdio::piped()));
    let banner = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = banner.strip_prefix("listening on ").unwrap();

    let mut guests = Vec::new();
    for number in 1..=GUESTS {
        let mut guest = Guest::join(address);
        assert_eq!(guest.hear(), Some(format!("welcome, guest{number}")));
        guests.push(guest);
    }
    // One guest vanishes, and one leaves.
    guests.pop();
    let mut last = guests.pop().unwrap();
    last.say("héllo\r\n/quit");
    assert_eq!(last.hear(), None);
    for guest in &mut guests {
        assert_eq!(guest.hear(), Some(format!("guest{}: héllo", GUESTS - 1)));
    }
    chat.run(&[address.rsplit(':').next().unwrap()], "").assert_ends(1, &["in use"]);
}

#[test]
fn the_sales_report_sums_by_group() {
    let sales = "\u{feff}Sales\r\nregion;amount\r\nNorth;1.5\r\n=West;7\r\n;\r\nNorth;2\r\n";
    let report = Example::build("sales_report", &[("sales.csv", sales)]);
    assert_eq!(report.run(&["sales.csv"], "").output(), "region,amount\n'=West,7.00\nNorth,3.50\n");
    assert_eq!(report.run(&["sales.csv", "-n1"], "").output(), "region,amount\n'=West,7.00\n");
    report.run(&["--by", "town", "sales.csv"], "").assert_ends(1, &["no column `town`"]);
    report.run(&[], "").assert_ends(2, &["FILE is missing", "Usage: sales_report [OPTIONS] FILE"]);
    report.run(&["-n", "x", "sales.csv"], "").assert_ends(2, &["--top must be an integer, not `x`"]);
    report.run(&["sales.csv", "--top"], "").assert_ends(2, &["--top needs a value"]);
    report.run(&["--tpo", "sales.csv"], "").assert_ends(2, &["there is no option --tpo"]);
    report.run(&["a", "b"], "").assert_ends(2, &["`b` is one argument too many"]);
}

#[test]
fn the_duplicate_finder_groups_equal_files() {
    let files = [("in/a", "one"), ("in/b", "two"), ("in/deep/c", "one"), ("in/d", ""), ("in/e", "")];
    let finder = Example::build("duplicates", &files);
    assert_eq!(finder.run(&["in"], "").output(), "3 bytes: in/a, in/deep/c\n");
    assert_eq!(finder.run(&["in", "--least=0"], "").output(), "3 bytes: in/a, in/deep/c\n0 bytes: in/d, in/e\n");
    finder.run(&["missing"], "").assert_ends(1, &["duplicates: ", "missing"]);
}
